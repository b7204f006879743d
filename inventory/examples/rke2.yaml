# RKE2 with Cilium and NVIDIA GPUs. A pod gets one with runtimeClassName: nvidia, a limit of
# nvidia.com/gpu, and a toleration of the taint below.
all:
  vars:
    ansible_user: ops
    distribution: rke2
    cni: cilium
    api_vip: 203.0.113.10  # or api_endpoint, for a load balancer that forwards 6443 and 9345
    kubeconfig_file: ./kubeconfig
    kubeconfig_context: training
  children:
    servers:
      hosts:
        cp1: {ansible_host: 203.0.113.11}
        cp2: {ansible_host: 203.0.113.12}
        cp3: {ansible_host: 203.0.113.13}
    agents:
      vars:
        gpu: true
        node_taints: ["nvidia.com/gpu=present:NoSchedule"]
      hosts:
        gpu1: {ansible_host: 203.0.113.21}
        gpu2: {ansible_host: 203.0.113.22, gpu_setup: false}  # its image has the driver
