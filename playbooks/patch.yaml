# Upgrades the operating system's packages, a few nodes at a time, and reboots the hosts that need it.
# Kubernetes, its runtime and patch_exclude stay as they are. A host with nothing to do gets no turn.

- {name: Reach, hosts: "servers:agents", tags: always, become: true, gather_facts: false, any_errors_fatal: true, quiet: true, roles: [reach]}

- name: Survey
  hosts: servers:agents
  tags: always
  <<: &play {become: true, gather_facts: false, any_errors_fatal: true, quiet: true}
  tasks:
    - name: Download the packages
      os_patch: {download_only: true}
    - name: See what would be upgraded
      os_patch:
      check_only: true
      register: patch_survey
    - import_role: {name: turn, tasks_from: survey}
      vars:
        turn_job: patch
        turn_work: "{{ 'maintenance' if patch_survey.would_change or patch_survey.reboot_needed else 'none' }}"

- name: Unfinished turns
  hosts: unfinished_turns
  tags: [servers, agents]
  serial: 1
  order: survey
  <<: *play
  tasks: &patch
    # A failure stops the rollout only after this block, so that the rest of the batch is not left drained.
    - keep_going: true
      when: node_survey.due
      block:
        - block:
            - import_role: {name: turn, tasks_from: begin}
            - name: Upgrade the packages
              os_patch:
              register: patched
              when: node_survey.work != 'none'
            - import_role: {name: turn, tasks_from: reboot}
              when: patched.reboot_needed | default(false)
            - import_role: {name: turn, tasks_from: end}

- name: Servers
  hosts: servers
  tags: servers
  serial: 1
  order: survey
  <<: *play
  tasks: *patch

- name: Agents
  hosts: agents:!servers
  tags: agents
  serial: "{{ serial }}"
  order: survey
  <<: *play
  tasks: *patch

- name: Verify
  hosts: servers:agents
  tags: [servers, agents]
  <<: *play
  tasks:
    - import_role: {name: turn, tasks_from: surveyed}
