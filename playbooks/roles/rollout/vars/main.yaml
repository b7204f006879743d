# kubernetes_survey and rollout_node are what survey.yaml found.
rollout_established: "{{ kubernetes_survey.previous_version | default('') != '' }}"
rollout_upgrades: "{{ rollout_established and kubernetes_survey.previous_version != kubernetes_survey.version }}"

# Our cordon is the sign of a turn that an earlier run did not finish.
rollout_unfinished: "{{ rollout_node.own_cordon | default(false) }}"

rollout_lone_server: "{{ rollout_node.lone_control_plane | default('servers' in group_names and groups.servers | length == 1) }}"
rollout_drain_when: "{{ drain_when | default('needed') }}"
rollout_drains: >-
  {{ rollout_drain_when != 'never' and not rollout_lone_server
     and (rollout_reboots | default(false) or kubernetes_survey.drain_needed | default(false)
          or rollout_drain_when == 'always' and kubernetes_survey.restart_needed | default(false)) }}

drain_arguments:
  timeout: "{{ drain_timeout | default(omit) }}"
  grace_period: "{{ drain_grace_period | default(omit) }}"
  force: "{{ drain_force | default(omit) }}"
  # Even metrics-server has such a volume.
  delete_emptydir_data: "{{ drain_delete_emptydir_data | default(true) }}"
  pod_selector: "{{ drain_pod_selector | default(omit) }}"

rollout_by_controller: "{{ hostvars[groups.servers[0]].upgrade_strategy | default('direct') == 'controller' }}"
