- name: See what the node needs
  rke2_install: "{{ rke2_arguments | combine({'restart': false}) }}"
  check_mode: true
  changed_when: false
  register: kubernetes_survey
