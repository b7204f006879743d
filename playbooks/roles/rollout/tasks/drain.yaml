- name: Drain the node
  node_drain: "{{ drain_arguments }}"
  when: rollout_drains
