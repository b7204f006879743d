- name: List what kubeadm needs
  bundle_needs: {module: kubeadm_install, arguments: "{{ kubeadm_arguments }}"}
