# Takes agents back to the version that they had before their last upgrade: --limit HOST.
# The inventory's version still counts, so the next site.yaml or upgrade.yaml upgrades them again.

- name: Survey
  hosts: servers:agents
  tags: always
  <<: &play {become: true, gather_facts: false, any_errors_fatal: true, quiet: true}
  tasks:
    - name: Check that the hosts are named
      assert: {that: ansible_limit is defined, fail_msg: "name the agents with --limit", quiet: true}
      run_once: true
    - name: Read the earlier version
      rollback_info:
      register: rollback
    - name: Ask for that version
      set_fact: {version: "{{ rollback.version }}", hold_running: false, agent_downgrade: true}
    - import_role: {name: survey}
    - name: Check that no extra variable overrides it
      assert:
        that: node_survey.target == rollback.version
        fail_msg: "the node would get {{ node_survey.target }}; use rollback_version, and not version"
        quiet: true

- name: Agents
  hosts: agents:!servers
  serial: "{{ serial }}"
  order: survey
  <<: *play
  pre_tasks:
    - import_role: {name: turn, tasks_from: surveyed}
  roles: [node]
