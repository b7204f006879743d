# Renews the certificates of one server at a time, then those of the agents, and saves the new kubeconfig.

# A host that fails here is left out, so that it cannot keep the others' certificates from being renewed.
- name: Survey
  hosts: servers:agents
  tags: always
  become: true
  gather_facts: false
  tasks:
    - name: See whether certificates are due
      certificate_renew:
      check_only: true
      register: renewed
    - name: Show the next expiry
      debug: {msg: "{{ renewed.summary }}"}
      when: not renewed.would_change
    - import_role: {name: turn, tasks_from: survey}
      vars:
        turn_job: rotate-certs
        turn_sees_done: "{{ renew_within_days is defined }}"
        turn_work: "{{ 'restart' if renewed.would_change else 'none' }}"

- name: Unfinished turns
  hosts: unfinished_turns
  tags: [servers, agents]
  serial: 1
  order: survey
  <<: &play {become: true, gather_facts: false, any_errors_fatal: true}
  tasks: &renew
    # A failure stops the rollout only after this block, so that the rest of the batch ends its turn.
    - keep_going: true
      when: node_survey.due
      block:
        - block:
            - import_role: {name: turn, tasks_from: begin}
            - name: Renew the certificates
              certificate_renew:
              register: renewed
            - name: Show the new expiry
              debug: {msg: "{{ renewed.summary }}"}
            - import_role: {name: turn, tasks_from: end}

- name: Servers
  hosts: servers
  tags: servers
  serial: 1
  order: survey
  <<: *play
  tasks: *renew

- name: Kubeconfig
  hosts: servers
  tags: servers
  <<: *play
  tasks:
    - name: Save the kubeconfig
      kubeconfig:
      run_once: true

- name: Agents
  hosts: agents:!servers
  tags: agents
  serial: "{{ serial }}"
  order: survey
  <<: *play
  tasks: *renew

- name: Verify
  hosts: servers:agents
  tags: [servers, agents]
  <<: *play
  tasks:
    - import_role: {name: turn, tasks_from: surveyed}
