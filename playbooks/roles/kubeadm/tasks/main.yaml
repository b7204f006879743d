- name: Install Kubernetes with kubeadm
  kubeadm_install: "{{ kubeadm_arguments | combine({'restart': false}) }}"
  register: kubeadm_node
  changed_when: kubeadm_node.changed or kubeadm_node.restart_needed | default(false)
  notify: Restart containerd and the kubelet
