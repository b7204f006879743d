# Reboots the nodes, a few at a time. --limit chooses some, and so does reboot_if_exists.

- name: Survey
  hosts: servers:agents
  tags: always
  become: true
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Record the run in the cluster
      run_record:
      run_once: true

    - import_role: {name: rollout, tasks_from: reboot_survey}

- name: Servers
  hosts: left_cordoned:servers:&servers:&rollout_due
  tags: servers
  serial: 1
  become: true
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - import_role: {name: rollout, tasks_from: reboot}

- name: Agents in batches
  hosts: left_cordoned:agents:!servers:&rollout_due
  tags: agents
  serial: "{{ hostvars[(groups.agents | default([]) + groups.servers)[0]].serial | default(1) }}"
  become: true
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - import_role: {name: rollout, tasks_from: reboot}

# Without the survey no host gets a turn, and the run would end well with nothing done.
- name: Verify
  hosts: servers:agents
  tags: [servers, agents]
  gather_facts: false
  tasks:
    - name: Check that the survey ran
      assert:
        that: rollout_node is defined and rollout_reboots is defined
        fail_msg: nothing was rebooted, since --start-at-task or --skip-tags left the survey out; --limit chooses hosts
        quiet: true
      run_once: true
