# Installs or updates one node. The survey has decided whether that takes a turn.
# A failure stops the rollout only after this block, so that the rest of the batch is not left drained.
- keep_going: true
  block:
    - block:
        - import_role: {name: turn, tasks_from: begin} # hooks, cordon, drain
          when: node_survey.due

        - name: Install Kubernetes
          include_role: {name: "{{ distribution }}"}
          # An unfinished turn has had a play of its own, and check mode would show its changes again.
          when: not (ansible_check_mode and node_survey.unfinished and not node_survey.due)
          tags: registries

        - name: Restart what changed
          meta: flush_handlers

        - import_role: {name: turn, tasks_from: end} # Ready, hooks, uncordon
          when: node_survey.due
