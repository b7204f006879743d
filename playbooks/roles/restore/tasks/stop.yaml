- name: Send the snapshot to the first server
  cluster_restore: "{{ restore_arguments | combine({'step': 'send'}) }}"
  when: inventory_hostname == groups.servers[0]

- name: Stop the server and set its data aside
  cluster_restore: "{{ restore_arguments | combine({'step': 'set_aside'}) }}"
