format: 1
description: Replicated block storage
version: 1.12.1
namespace: longhorn-system
architectures: [amd64, arm64]

values:
  # Making a support bundle needs an account that is cluster-admin.
  supportBundles: false

chart:
  name: longhorn
  repository: https://charts.longhorn.io
  values:
    defaultSettings: {upgradeChecker: false}
    # k3s has a default class already, and the newer of two would take over.
    persistence:
      defaultClass: "{{ 'local-storage' not in cluster.bundled }}"

patches:
  - {kind: ClusterRoleBinding, name: longhorn-support-bundle, remove: true, enabled: "{{ not values.supportBundles }}"}

# The manager starts most of these itself.
images:
  - docker.io/longhornio/longhorn-manager:v{{ version }}
  - docker.io/longhornio/longhorn-ui:v{{ version }}
  - docker.io/longhornio/longhorn-engine:v{{ version }}
  - docker.io/longhornio/longhorn-instance-manager:v{{ version }}
  - docker.io/longhornio/longhorn-share-manager:v{{ version }}
  - docker.io/longhornio/backing-image-manager:v{{ version }}
  - docker.io/longhornio/support-bundle-kit:v0.0.92
  - docker.io/longhornio/csi-attacher:v4.12.0
  - docker.io/longhornio/csi-provisioner:v5.3.0
  - docker.io/longhornio/csi-node-driver-registrar:v2.17.0
  - docker.io/longhornio/csi-resizer:v2.2.1
  - docker.io/longhornio/csi-snapshotter:v8.6.0
  - docker.io/longhornio/livenessprobe:v2.19.0

objects:
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: longhorn-system
      labels: {pod-security.kubernetes.io/enforce: privileged}
