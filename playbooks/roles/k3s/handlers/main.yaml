# Each restarts only a node that still needs it, and waits until that node is healthy again.
- name: Restart k3s
  k3s_install: "{{ k3s_arguments }}"
  when: runner_handler_resumed or k3s_node.restart_needed | default(true)
  throttle: "{{ restart_throttle | default(1) }}"
  any_errors_fatal: true

- name: Restart k3s for its registries
  k3s_install: "{{ k3s_arguments | combine({'only': 'registries'}) }}"
  when: runner_handler_resumed or k3s_registries.restart_needed | default(true)
  throttle: 1
  any_errors_fatal: true
