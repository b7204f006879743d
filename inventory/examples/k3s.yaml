# Raspberry Pis with k3s: three servers behind one floating address, Calico, and the data on Btrfs.
# site.yaml turns the memory cgroup on in cmdline.txt, and reboots a new Pi once for that.
all:
  vars:
    ansible_user: pi
    distribution: k3s
    cni: calico
    calico_whisker: false  # flow logs cost more memory than a Pi can spare
    api_vip: 192.0.2.10  # free, and outside the router's DHCP range
    btrfs_storage: true
    btrfs_device: /dev/sda2  # an SSD that has a Btrfs file system; etcd wears an SD card out
    disable: [traefik]
    kubeconfig_file: ./kubeconfig
  children:
    servers:
      hosts:
        pi1: {ansible_host: 192.0.2.11}
        pi2: {ansible_host: 192.0.2.12}
        pi3: {ansible_host: 192.0.2.13}
    agents:
      hosts:
        pi4: {ansible_host: 192.0.2.14, node_labels: {shelf: top}}
        pi5: {ansible_host: 192.0.2.15, node_labels: {shelf: bottom}}
