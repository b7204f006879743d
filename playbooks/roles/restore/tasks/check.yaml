# Only reads.
- name: Check that an archive is named, and that all servers take part
  assert:
    that: [archive is defined, groups.servers | difference(ansible_play_hosts) | length == 0]
    fail_msg: name the archive with -e archive=FILE, and leave no server out with --limit
    quiet: true

- name: Verify the archive, and check that it fits the server and the inventory
  cluster_restore: {step: set_aside}
  check_only: true
  register: restore_survey

- import_role: {name: confirm}
  vars:
    confirm_cluster: "{{ restore_survey.cluster }}"
    confirm_losses: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, ['restore_survey', 'destroys']))) }}"
