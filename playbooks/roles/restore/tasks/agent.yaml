- name: Reconnect the agent
  cluster_restore: "{{ restore_arguments | combine({'step': 'reconnect', 'confirm': hostvars[groups.servers[0]].confirmed}) }}"
