- name: Compare the settings with the archive's
  cluster_restore: "{{ restore_arguments | combine({'step': 'set_aside', 'install': kubeadm_arguments}) }}"
  check_mode: true
  changed_when: false
