- name: Send the snapshot to the first server
  cluster_restore: {step: send, confirm: "{{ confirmed }}"}
  when: inventory_hostname == groups.servers[0]

- name: Stop the server and set its data aside
  cluster_restore: {step: set_aside, confirm: "{{ confirmed }}"}
