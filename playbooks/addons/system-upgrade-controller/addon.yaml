format: 1
description: Upgrades k3s and RKE2 nodes from Plans, without cluster-admin
version: v0.20.1
namespace: system-upgrade

values:
  # Cordons and drains.
  kubectlImage: docker.io/rancher/kubectl:v1.30.3
  # For Plans with drain.disableEviction, which delete pods whatever their disruption budgets say.
  deletePods: false

manifests:
  - url: https://github.com/rancher/system-upgrade-controller/releases/download/{{ version }}/crd.yaml
  - url: https://github.com/rancher/system-upgrade-controller/releases/download/{{ version }}/system-upgrade-controller.yaml

images:
  - docker.io/rancher/system-upgrade-controller:{{ version }}
  - "{{ values.kubectlImage }}"

patches:
  - {kind: ClusterRole, remove: true}
  - {kind: ClusterRoleBinding, remove: true}
  - {kind: Role, remove: true}
  - {kind: RoleBinding, remove: true}
  - kind: ConfigMap
    name: default-controller-env
    merge:
      data:
        SYSTEM_UPGRADE_JOB_KUBECTL_IMAGE: "{{ values.kubectlImage }}"
  # The controller reads its ConfigMap only when it starts.
  - kind: Deployment
    name: system-upgrade-controller
    merge:
      spec:
        template:
          spec:
            containers:
              - name: system-upgrade-controller
                env:
                  - {name: SYSTEM_UPGRADE_JOB_KUBECTL_IMAGE, value: "{{ values.kubectlImage }}"}

narrows:
  accounts: [system-upgrade, system-upgrade-controller]
  roles: [cluster-admin, system-upgrade-controller, system-upgrade-controller-drainer]

# The controller and its Jobs share one account. The names differ from upstream's, since a
# binding cannot be pointed at another role.
objects:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: runner-system-upgrade}
    rules:
      # It registers its CRD at every start.
      - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, create]}
      - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: [plans.upgrade.cattle.io], verbs: [get, update]}
      # This namespace's UID is its name for the cluster.
      - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
      - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, update, patch]}
      - {apiGroups: [batch], resources: [jobs], verbs: [list]}
      # Draining.
      - {apiGroups: [""], resources: [pods], verbs: "{{ ['get', 'list'] + (['delete'] if values.deletePods else []) }}"}
      - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
      - {apiGroups: [apps], resources: [daemonsets], verbs: [get]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: runner-system-upgrade}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: runner-system-upgrade}
    subjects: &account [{kind: ServiceAccount, name: system-upgrade, namespace: system-upgrade}]

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: runner-system-upgrade}
    rules:
      - {apiGroups: [upgrade.cattle.io], resources: [plans], verbs: [get, list, watch]}
      - {apiGroups: [upgrade.cattle.io], resources: [plans/status], verbs: [update]}
      - {apiGroups: [batch], resources: [jobs], verbs: [get, watch, create, patch, delete]}
      - {apiGroups: [""], resources: [secrets], verbs: [list, watch]}
      - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
      - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [system-upgrade-controller], verbs: [get, update]}
      - &events {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: runner-system-upgrade}
    roleRef: &role {apiGroup: rbac.authorization.k8s.io, kind: Role, name: runner-system-upgrade}
    subjects: *account

  # Events about nodes go to the namespace default.
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: runner-system-upgrade, namespace: default}
    rules: [*events]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: runner-system-upgrade, namespace: default}
    roleRef: *role
    subjects: *account
