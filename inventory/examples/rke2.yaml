# RKE2 with Cilium, behind a load balancer of your own that forwards ports 6443 and 9345.
all:
  vars:
    ansible_user: ops
    distribution: rke2
    cni: cilium
    api_endpoint: kube.example.com
    kubeconfig_file: ./kubeconfig
    kubeconfig_context: production
  children:
    servers:
      hosts:
        cp[1:3].example.com:
    agents:
      hosts:
        w[01:06].example.com:
