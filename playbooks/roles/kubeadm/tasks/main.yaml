# kubeadm reaches its own first server through the address.
- name: Set up kube-vip for a new cluster
  import_role: {name: kube_vip}
  vars: {kube_vip_founding: true}
  when: inventory_hostname in groups.servers[:1]

# The module takes its settings from the variables. Set those, and not arguments: the survey reads only variables.
- name: Install Kubernetes with kubeadm
  kubeadm_install: {restart: false}
  register: kubeadm_node
  changed_when: kubeadm_node.changed or kubeadm_node.restart_needed | default(false)
  notify: Restart containerd and the kubelet
