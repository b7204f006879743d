# kubeadm with a plain bridge network: one control-plane node and two workers.
all:
  vars:
    ansible_user: ops
    distribution: kubeadm
    cni: builtin
    kubeconfig_file: ./kubeconfig
  children:
    servers:
      hosts:
        cp1: {ansible_host: 198.51.100.11}
    agents:
      hosts:
        w1: {ansible_host: 198.51.100.21}
        w2: {ansible_host: 198.51.100.22}
