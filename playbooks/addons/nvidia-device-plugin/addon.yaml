format: 1
description: Offers the GPUs of nodes as nvidia.com/gpu
version: v0.20.0
namespace: kube-system
architectures: [amd64, arm64]

values:
  # Empty where NVIDIA's runtime is the default one.
  runtimeClassName: nvidia
  # Hosts with gpu: true get this label.
  nodeSelector: {nvidia.com/gpu.present: "true"}

manifests:
  - url: https://raw.githubusercontent.com/NVIDIA/k8s-device-plugin/{{ version }}/deployments/static/nvidia-device-plugin.yml

images:
  - nvcr.io/nvidia/k8s-device-plugin:{{ version }}

patches:
  - kind: DaemonSet
    merge:
      spec:
        template:
          spec:
            runtimeClassName: "{{ values.runtimeClassName or omit }}"
            nodeSelector: "{{ values.nodeSelector or omit }}"
            # A GPU node is often tainted, and its GPUs must be offered all the same.
            tolerations: [{operator: Exists, effect: NoSchedule}]
