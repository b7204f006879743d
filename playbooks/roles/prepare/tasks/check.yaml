- name: Check that the host can be prepared
  node_prepare: "{{ prepare_arguments }}"
  check_mode: true
  changed_when: false
