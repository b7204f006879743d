# A homelab with kubeadm: Cilium, MetalLB for Services of type LoadBalancer, and UFW on every node.
all:
  vars:
    ansible_user: ops
    distribution: kubeadm
    cni: cilium
    api_vip: 198.51.100.10  # kubeadm's endpoint cannot change later, so this leaves room for more servers
    metallb_pools:
      - addresses: [198.51.100.200-198.51.100.220]  # outside the router's DHCP range
    firewall: ufw
    firewall_ports: [80/tcp, 443/tcp]
    kubeconfig_file: ./kubeconfig
  children:
    servers:
      hosts:
        cp1: {ansible_host: 198.51.100.11}
    agents:
      hosts:
        w1: {ansible_host: 198.51.100.12}
        w2: {ansible_host: 198.51.100.13}
