# The module takes its settings from the variables. Set those, and not arguments: the survey reads only variables.
- name: Install RKE2
  rke2_install: {restart: false}
  register: rke2_node
  changed_when: rke2_node.changed or rke2_node.restart_needed | default(false)
  notify: Restart RKE2

# For --tags registries. In any other run, the task above has done it.
- name: Update the registries
  rke2_install: {restart: false, only: registries}
  when: rke2_node is not defined
  register: rke2_registries
  changed_when: rke2_registries.changed or rke2_registries.restart_needed | default(false)
  notify: Restart RKE2 for its registries
  tags: [registries, never]
