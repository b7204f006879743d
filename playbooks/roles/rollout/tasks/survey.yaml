# Only reads. Established nodes that change their version join the group rollout_upgrading.

# Agents are judged by what the servers are to become.
- name: Survey the servers
  include_role: {name: "{{ distribution }}", tasks_from: survey}
  when: "'servers' in group_names"

- name: Survey the agents
  include_role: {name: "{{ distribution }}", tasks_from: survey}
  when: "'servers' not in group_names"

# These join, restart and upgrade after the servers that hold their data.
- name: Note a server without etcd
  group_by: {key: rollout_without_etcd}
  changed_when: false
  when: server_role | default('all') == 'control-plane'

- when: rollout_established
  block:
    - import_tasks: enlist.yaml
      vars:
        rollout_needs_turn: "{{ kubernetes_survey.restart_needed }}"

    - name: Note the upgrade
      group_by: {key: rollout_upgrading}
      changed_when: false
      when: rollout_upgrades
