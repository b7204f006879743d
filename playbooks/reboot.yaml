# Reboots the nodes, a few at a time. --limit chooses some, and so does reboot_if_exists.

- {name: Reach, hosts: "servers:agents", tags: always, become: true, gather_facts: false, any_errors_fatal: true, quiet: true, roles: [reach]}

- name: Survey
  hosts: servers:agents
  tags: always
  <<: &play {become: true, gather_facts: false, any_errors_fatal: true, quiet: true}
  tasks:
    - name: Look for the file that asks for a reboot
      stat: {path: "{{ reboot_if_exists }}"}
      register: reboot_request
      when: reboot_if_exists is defined
    - import_role: {name: turn, tasks_from: survey}
      vars:
        turn_job: reboot
        turn_sees_done: "{{ reboot_if_exists is defined }}"
        turn_work: "{{ 'maintenance' if reboot_request.stat.exists | default(true) else 'none' }}"
    - name: Check that the host may go down
      reboot:
      check_only: true
      when: node_survey.work != 'none'

- name: Unfinished turns
  hosts: unfinished_turns
  tags: [servers, agents]
  serial: 1
  order: survey
  <<: *play
  tasks: &reboot
    # A failure stops the rollout only after this block, so that the rest of the batch is not left drained.
    - keep_going: true
      when: node_survey.due
      block:
        - block:
            - import_role: {name: turn, tasks_from: begin}
            - import_role: {name: turn, tasks_from: reboot}
              when: node_survey.work != 'none'
            - import_role: {name: turn, tasks_from: end}

- name: Servers
  hosts: servers
  tags: servers
  serial: 1
  order: survey
  <<: *play
  tasks: *reboot

- name: Agents
  hosts: agents:!servers
  tags: agents
  serial: "{{ serial }}"
  order: survey
  <<: *play
  tasks: *reboot

- name: Verify
  hosts: servers:agents
  tags: [servers, agents]
  <<: *play
  tasks:
    - import_role: {name: turn, tasks_from: surveyed}
