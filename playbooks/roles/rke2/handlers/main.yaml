# Each restarts only a node that still needs it, and waits until that node is healthy again.
- name: Restart RKE2
  rke2_install:
  when: runner_handler_resumed or rke2_node.restart_needed | default(true)
  throttle: "{{ 0 if node_survey.due | default(false) else 1 }}" # in a turn, serial sets the pace
  any_errors_fatal: true

- name: Restart RKE2 for its registries
  rke2_install: {only: registries}
  when: runner_handler_resumed or rke2_registries.restart_needed | default(true)
  throttle: 1
  any_errors_fatal: true
