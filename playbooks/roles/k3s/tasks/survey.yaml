- name: See what the node needs
  k3s_install: "{{ k3s_arguments | combine({'restart': false}) }}"
  check_mode: true
  changed_when: false
  register: kubernetes_survey
