# The module takes its settings from the variables. Set those, and not arguments: the survey reads only variables.
- name: Install k3s
  k3s_install: {restart: false}
  register: k3s_node
  changed_when: k3s_node.changed or k3s_node.restart_needed | default(false)
  notify: Restart k3s

# For --tags registries. In any other run, the task above has done it.
- name: Update the registries
  k3s_install: {restart: false, only: registries}
  when: k3s_node is not defined
  register: k3s_registries
  changed_when: k3s_registries.changed or k3s_registries.restart_needed | default(false)
  notify: Restart k3s for its registries
  tags: [registries, never]
