- any_errors_fatal: true
  block:
    - name: Begin the turn
      turn_begin: {work: "{{ turn_work | default(omit) }}"}

    - import_tasks: hook.yaml
      vars: {turn_hook: before_drain}

    - import_tasks: drain.yaml
      when: node_turn.drain

    - import_tasks: hook.yaml
      vars: {turn_hook: after_drain}
