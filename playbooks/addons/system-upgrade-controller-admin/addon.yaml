format: 1
description: Makes system-upgrade-controller and its Jobs cluster-admin
namespace: system-upgrade
dependsOn: [system-upgrade-controller]

objects:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: runner-system-upgrade-admin}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
    subjects: [{kind: ServiceAccount, name: system-upgrade, namespace: system-upgrade}]
