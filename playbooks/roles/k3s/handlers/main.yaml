# Each restarts only a node that still needs it, and waits until that node is healthy again.
- name: Restart k3s
  k3s_install:
  when: runner_handler_resumed or k3s_node.restart_needed | default(true)
  throttle: "{{ 0 if node_survey.due | default(false) else 1 }}" # in a turn, serial sets the pace
  any_errors_fatal: true

- name: Restart k3s for its registries
  k3s_install: {only: registries}
  when: runner_handler_resumed or k3s_registries.restart_needed | default(true)
  throttle: 1
  any_errors_fatal: true
