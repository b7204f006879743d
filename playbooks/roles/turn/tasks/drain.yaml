- name: Drain the node
  node_drain: {delete_emptydir_data: "{{ drain_delete_emptydir_data | default(true) }}"}
