# The last control plane's upgrade moves kube-proxy and CoreDNS on all nodes, long before their own turns.
- name: Load the new images
  kubeadm_install: "{{ kubeadm_arguments | combine({'only': 'images'}) }}"
  when: kubeadm_images is defined or 'bundled' in group_names
  tags: images
