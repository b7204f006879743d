format: 1
description: Backs up and restores workloads and their volumes
version: 12.1.0
namespace: velero

chart:
  name: velero
  repository: https://vmware-tanzu.github.io/helm-charts
  values:
    # runner upgrades the CRDs, so the chart's Job and its account are not needed.
    upgradeCRDs: false
    # The chart's own locations are blank, and Velero's CRDs reject them.
    backupsEnabled: "{{ values.configuration.backupStorageLocation | default([]) | length > 0 }}"
    snapshotsEnabled: "{{ values.configuration.volumeSnapshotLocation | default([]) | length > 0 }}"

images:
  - docker.io/velero/velero:v1.18.1

objects:
  # The node agent reads the kubelet's volumes.
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: velero
      labels: {pod-security.kubernetes.io/enforce: privileged}
