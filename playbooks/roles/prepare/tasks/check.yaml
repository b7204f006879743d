- name: Check that the host can be prepared
  node_prepare: "{{ prepare_arguments | combine({'drained_reboot': true}) }}"
  check_mode: true
  changed_when: false
