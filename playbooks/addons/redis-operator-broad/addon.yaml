format: 1
description: Gives redis-operator as much as its chart would, but adds nothing to the role admin
namespace: redis-operator
dependsOn: [redis-operator]

objects:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: runner-redis-operator-broad}
    rules:
      - apiGroups: [""]
        resources: [configmaps, events, namespaces, persistentvolumeclaims, pods, pods/exec, secrets, services]
        verbs: &all [get, list, watch, create, update, patch, delete]
      - {apiGroups: [redis.redis.opstreelabs.in], resources: ["*"], verbs: *all}
      - {apiGroups: [apps], resources: [statefulsets], verbs: *all}
      - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: *all}
      - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: *all}
      - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch]}
      - {nonResourceURLs: ["*"], verbs: [get]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: runner-redis-operator-broad}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: runner-redis-operator-broad}
    subjects: [{kind: ServiceAccount, name: redis-operator, namespace: redis-operator}]
