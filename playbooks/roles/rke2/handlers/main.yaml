# Each restarts only a node that still needs it, and waits until that node is healthy again.
- name: Restart RKE2
  rke2_install: "{{ rke2_arguments }}"
  when: runner_handler_resumed or rke2_node.restart_needed | default(true)
  throttle: "{{ restart_throttle | default(1) }}"
  any_errors_fatal: true

- name: Restart RKE2 for its registries
  rke2_install: "{{ rke2_arguments | combine({'only': 'registries'}) }}"
  when: runner_handler_resumed or rke2_registries.restart_needed | default(true)
  throttle: 1
  any_errors_fatal: true
