- name: Install Kubernetes
  include_role: {name: kubernetes}
  when: "'rollout_due' not in group_names"
  tags: registries

- name: Take a turn
  include_tasks: turn.yaml
  when: "'rollout_due' in group_names"
  tags: registries
