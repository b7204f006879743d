# Only reads. Nodes that get a turn join the group rollout_due. Those that an earlier run left
# cordoned also join left_cordoned, and go first so that no other is cordoned beside them.
- check_mode: true
  block:
    - name: Check when to drain
      assert:
        that: rollout_drain_when in ['needed', 'always', 'never']
        fail_msg: drain_when must be needed, always or never
        quiet: true
      when: drain_when is defined

    - name: Read the node
      node_info:
      register: rollout_node

    - name: Check that the node can be drained
      node_drain: "{{ drain_arguments }}"
      changed_when: false
      when: rollout_drains

    - name: Give the node a turn
      group_by: {key: rollout_due}
      changed_when: false
      when: rollout_needs_turn or rollout_unfinished

    - name: Let the node go first
      group_by: {key: left_cordoned}
      changed_when: false
      when: rollout_unfinished
