- name: See what the node needs
  kubeadm_install: "{{ kubeadm_arguments | combine({'restart': false}) }}"
  check_mode: true
  changed_when: false
  register: kubernetes_survey
