# Installs or updates one node. The survey has decided whether that takes a turn.
# A failure stops the rollout only after this block, so that the rest of the batch is not left drained.
- keep_going: true
  block:
    - block:
        - import_role: {name: turn, tasks_from: begin} # hooks, cordon, drain
          when: node_survey.due

        - name: Install Kubernetes
          include_role: {name: "{{ distribution }}"}
          tags: registries

        - name: Restart what changed
          meta: flush_handlers

        - import_role: {name: turn, tasks_from: end} # Ready, hooks, uncordon
          when: node_survey.due
