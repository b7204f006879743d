# k3s with Cilium: three servers that share etcd, and two agents.
all:
  vars:
    ansible_user: ops
    distribution: k3s
    cni: cilium
    disable: [traefik, servicelb]
    kubeconfig_file: ./kubeconfig
  children:
    servers:
      hosts:
        cp1: {ansible_host: 192.0.2.11}
        cp2: {ansible_host: 192.0.2.12}
        cp3: {ansible_host: 192.0.2.13}
    agents:
      hosts:
        w1: {ansible_host: 192.0.2.21, node_labels: {zone: a}}
        w2: {ansible_host: 192.0.2.22, node_labels: {zone: b}}
