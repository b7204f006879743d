# Moves the cluster to the inventory's version and cilium_version, a few nodes at a time.
# If it is interrupted, run it again.

- {name: Inventory, hosts: localhost, tags: always, gather_facts: false, quiet: true, roles: [inventory]}

- name: Reach
  # system-upgrade-controller is for fleets whose agents are too many to log in to.
  hosts: &nodes "{{ 'servers' if rollout_by_controller else 'servers:agents' }}"
  tags: always
  <<: &play
    become: true
    gather_facts: false
    any_errors_fatal: true
    quiet: true
    vars:
      rollout_by_controller: "{{ hostvars[groups.servers[0]].upgrade_strategy | default('direct') == 'controller' }}"
  roles: [reach]

- name: Preflight
  hosts: *nodes
  tags: always
  <<: *play
  tasks:
    - import_role: {name: preflight, tasks_from: strategy}
      tags: preflight
    - keep_going: true # one run reports every finding
      tags: preflight
      block:
        - name: Compare the hosts
          fleet_check: {hosts: "{{ ansible_play_hosts_all }}"}
          run_once: true
          register: preflight_fleet
        - name: Look for what an earlier Cilium left behind
          residue_check:
        - import_role: {name: preflight}
    - import_role: {name: survey}
    - name: Check that the host is a node
      assert:
        that: not node_survey.new
        fail_msg: the host has not joined the cluster; run site.yaml, or leave it out with --limit
        quiet: true

- name: Stage
  hosts: *nodes
  <<: *play
  tasks:
    - import_role: {name: stage, tasks_from: images}
      tags: [images, servers, agents, cni]
    - import_role: {name: stage, tasks_from: snapshot}
      tags: [servers, controller]

- name: Unfinished turns
  hosts: unfinished_turns
  tags: [servers, agents]
  serial: 1
  order: survey
  <<: *play
  roles: &directly
    - {role: node, when: not rollout_by_controller}

- name: Servers
  hosts: servers
  tags: servers
  serial: 1
  order: survey # servers without etcd last
  <<: *play
  roles: *directly

- name: Agents
  hosts: [*nodes, "!servers"]
  tags: agents
  serial: "{{ serial }}"
  order: survey # those with nothing to restart go first and all at once
  <<: *play
  roles: [node]

- name: Controller
  hosts: servers
  tags: controller
  <<: *play
  tasks:
    - name: Hand the upgrade to system-upgrade-controller
      upgrade_plan: {delete_emptydir_data: "{{ drain_delete_emptydir_data | default(true) }}"}
      run_once: true
      register: rollout_handover
      when: rollout_by_controller

- name: CNI and last checks
  hosts: *nodes
  <<: *play
  tasks:
    - name: Leave the rest to a later run, since the controller is not waited for
      meta: end_play
      when: rollout_handover.unfinished | default(false)
      tags: always
    - run_once: true
      tags: cni
      block:
        - name: Install Cilium
          cilium_install:
          when: cni | default('cilium') == 'cilium'
        - name: Install Calico
          calico_install:
          when: cni | default('cilium') == 'calico'
    - import_role: {name: verify}
      tags: verify
