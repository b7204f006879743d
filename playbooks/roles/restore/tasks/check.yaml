# Only reads.
- name: Check that an archive is named, and that all servers take part
  assert:
    that: [archive is defined, groups.servers | difference(ansible_play_hosts) | length == 0]
    fail_msg: name the archive with -e archive=FILE, and leave no server out with --limit
    quiet: true

- name: Verify the archive, and check that it fits the server
  cluster_restore: "{{ restore_arguments | combine({'step': 'set_aside'}) }}"
  check_mode: true
  changed_when: false
  register: restore_survey

- name: Check that the inventory fits the archive
  include_role: {name: "{{ distribution }}", tasks_from: restore}

- import_role: {name: confirm}
  vars:
    confirm_cluster: "{{ restore_survey.cluster }}"
    confirm_losses: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, ['restore_survey', 'destroys']))) }}"
