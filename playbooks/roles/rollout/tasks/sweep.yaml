# The survey cannot see a cordon while the API is down.
- name: Undo the cordon of an interrupted run
  node_uncordon:
  when: rollout_established and rollout_node.own_cordon is not defined
