- any_errors_fatal: true
  block:
    - when: node_turn.wait != 'none'
      block:
        - name: Wait for the API and etcd
          server_wait:
          when: "'servers' in group_names"

        - name: Wait for the node
          node_wait: {state: "{{ node_turn.wait }}", version: "{{ node_turn.version }}"}

    - import_tasks: hook.yaml
      vars: {turn_hook: before_uncordon}

    - name: Uncordon the node
      node_uncordon:
      when: node_turn.wait != 'none'

    - import_tasks: hook.yaml
      vars: {turn_hook: after_uncordon}

    - name: Wait for the workloads
      turn_gate:

    - name: End the turn
      turn_end:
