# A failure stops the rollout only at the end, so that the rest of the batch is not left drained.
- keep_going: true
  block:
    - block:
        - import_tasks: drain.yaml

        - import_role: {name: kubernetes}

        - name: Restart what changed
          meta: flush_handlers

        - import_tasks: return.yaml
