# Moves the cluster to the inventory's version and cilium_version, a few nodes at a time.
# If it is interrupted, run it again.

- name: Inventory
  hosts: localhost
  tags: [preflight, always]
  gather_facts: false
  tasks:
    - name: Check that there is a server
      assert:
        that: groups.servers | default([]) | length > 0
        fail_msg: the group "servers" has no hosts; add at least one to the inventory

- name: Preflight
  # system-upgrade-controller is for fleets whose agents are too many to log in to.
  hosts: &nodes "{{ 'servers' if hostvars[groups.servers[0]].upgrade_strategy | default('direct') == 'controller' else 'servers:agents' }}"
  tags: [preflight, always]
  become: true
  gather_facts: false
  any_errors_fatal: true
  pending_handlers: false
  pre_tasks:
    - import_role: {name: rollout, tasks_from: strategy}
  roles: [preflight]

- name: Survey
  hosts: *nodes
  tags: always
  become: true
  gather_facts: false
  any_errors_fatal: true
  pending_handlers: false
  tasks:
    - name: Record the run in the cluster
      run_record:
      run_once: true

    - import_role: {name: rollout, tasks_from: survey}

    - name: Check that the host is a node
      assert:
        that: rollout_established
        fail_msg: the host has not joined the cluster; run site.yaml, or leave it out with --limit
        quiet: true

# Ahead of all else: an upgraded server, or a new chart, may start pods on any node.
- name: Images
  hosts: servers:agents:&bundled
  tags: [images, servers, agents, cni]
  become: true
  gather_facts: false
  any_errors_fatal: true
  pending_handlers: false
  tasks:
    - include_role: {name: "{{ distribution }}", tasks_from: images}

- name: Before an upgrade
  hosts: servers:agents:&rollout_upgrading
  tags: [servers, controller]
  become: true
  gather_facts: false
  any_errors_fatal: true
  pending_handlers: false
  tasks:
    - import_role: {name: rollout, tasks_from: before_upgrade}

- name: Servers
  hosts: servers:!rollout_without_etcd
  tags: servers
  serial: 1
  become: true
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - import_role: {name: rollout}
      when: not rollout_by_controller

- name: Servers without etcd
  hosts: servers:&rollout_without_etcd
  tags: servers
  serial: 1
  become: true
  gather_facts: false
  any_errors_fatal: true
  roles: [rollout]

- name: Agents that need no restart
  hosts: [*nodes, "!servers", "!rollout_due"]
  tags: agents
  become: true
  gather_facts: false
  any_errors_fatal: true
  roles: [kubernetes]

- name: Agents in batches
  hosts: left_cordoned:agents:!servers:&rollout_due
  tags: agents
  serial: "{{ hostvars[(groups.agents | default([]) + groups.servers)[0]].serial | default(1) }}"
  become: true
  gather_facts: false
  any_errors_fatal: true
  vars:
    restart_throttle: 0
  roles: [rollout]

- name: Controller
  hosts: servers
  tags: controller
  become: true
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - import_role: {name: rollout, tasks_from: controller}
      when: rollout_by_controller

- name: CNI
  hosts: *nodes
  tags: cni
  become: true
  gather_facts: false
  pre_tasks: &unless_handed_over
    - name: Leave the rest to a later run, since the controller is not waited for
      meta: end_play
      when: rollout_handover.unfinished | default(false)
  roles: [cni]

- name: Verify
  hosts: *nodes
  tags: verify
  become: true
  gather_facts: false
  pre_tasks: *unless_handed_over
  roles: [verify]
  post_tasks:
    - import_role: {name: rollout, tasks_from: sweep}
