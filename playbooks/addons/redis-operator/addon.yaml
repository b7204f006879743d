format: 1
description: Runs Redis from custom resources, with only the rights that the operator uses
version: 0.26.1
namespace: redis-operator

values:
  # A RedisCluster needs this. It lets the operator run anything in any pod of the cluster.
  podsExec: false

chart:
  name: redis-operator
  repository: https://ot-container-kit.github.io/helm-charts
  values:
    # The chart's role may delete namespaces, and is aggregated into everyone's "admin".
    rbac: {enabled: false}
    serviceAccountName: redis-operator

images:
  - quay.io/opstree/redis-operator:v0.26.0

narrows:
  accounts: [redis-operator]
  roles: [cluster-admin, redis-operator]

objects:
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: redis-operator}

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: runner-redis-operator}
    rules:
      - {apiGroups: [redis.redis.opstreelabs.in], resources: [redis, redisclusters, redisreplications, redissentinels], verbs: [list, watch, update]}
      - {apiGroups: [redis.redis.opstreelabs.in], resources: [redisclusters/status, redisreplications/status, redisreplications/finalizers], verbs: [update]}
      - {apiGroups: [""], resources: [secrets], verbs: [get]}
      - {apiGroups: [""], resources: [pods], verbs: [get, list, patch]}
      - {apiGroups: [""], resources: [services], verbs: [get, list, watch, create, update]}
      - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list, update, delete]}
      - {apiGroups: [""], resources: [events], verbs: [create, patch]}
      - {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch, create, update, delete]}
      - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, create, update, delete]}
      # A rule and not an object, so that turning it off takes the right away without pruning.
      - "{{ {'apiGroups': [''], 'resources': ['pods/exec'], 'verbs': ['create']} if values.podsExec else omit }}"
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: runner-redis-operator}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: runner-redis-operator}
    subjects: &account [{kind: ServiceAccount, name: redis-operator, namespace: redis-operator}]

  # Leader election.
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: runner-redis-operator}
    rules:
      - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
      - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [6cab913b.redis.opstreelabs.in], verbs: [get, update]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: runner-redis-operator}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: runner-redis-operator}
    subjects: *account
