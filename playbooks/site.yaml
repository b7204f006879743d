# Builds the cluster that the inventory describes. Running it again changes only what differs.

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
  hosts: servers:agents
  tags: [preflight, always]
  become: true
  gather_facts: false
  any_errors_fatal: true
  pending_handlers: false
  roles: [preflight]

- name: Survey
  hosts: servers:agents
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

- name: Prepare
  hosts: servers:agents
  tags: prepare
  become: true
  gather_facts: false
  any_errors_fatal: true
  vars:
    prepare_drains_members: true
  roles: [prepare, {role: gpu, tags: gpu}]

- name: Reboot members for the memory cgroup
  hosts: servers:agents:&prepare_reboot_due
  tags: prepare
  serial: 1
  become: true
  gather_facts: false
  any_errors_fatal: true
  vars:
    prepare_drains_members: true
    rollout_reboots: true
  tasks:
    - import_role: {name: rollout, tasks_from: reboot}
    - import_role: {name: prepare, tasks_from: rebooted}

- name: Ports
  hosts: servers:agents
  tags: ports
  become: true
  gather_facts: false
  any_errors_fatal: true
  pending_handlers: false
  roles: [ports]

- name: Storage
  hosts: servers:agents
  tags: storage
  become: true
  gather_facts: false
  any_errors_fatal: true
  roles: [storage]

# Ahead of all else: an upgraded server, or a new chart, may start pods on any node.
- name: Images
  hosts: servers:agents:&bundled
  tags: [images, first-server, extra-servers, servers, agents, cni, metallb, addons]
  become: true
  gather_facts: false
  any_errors_fatal: true
  pending_handlers: false
  tasks:
    - include_role: {name: "{{ distribution }}", tasks_from: images}

- name: Before an upgrade
  hosts: servers:agents:&rollout_upgrading
  tags: [first-server, extra-servers, servers]
  become: true
  gather_facts: false
  any_errors_fatal: true
  pending_handlers: false
  tasks:
    - import_role: {name: rollout, tasks_from: before_upgrade}

- name: First server
  hosts: servers[0]
  tags: [first-server, servers]
  become: true
  gather_facts: false
  pre_tasks:
    - import_role: {name: kube_vip, tasks_from: founding}
  roles: [rollout]
  post_tasks:
    - import_role: {name: kube_vip}

- name: Extra servers
  hosts: servers[1:]:!rollout_without_etcd
  tags: [extra-servers, servers]
  serial: 1
  become: true
  gather_facts: false
  roles: [rollout]
  post_tasks:
    - import_role: {name: kube_vip}

- name: Servers without etcd
  hosts: servers[1:]:&rollout_without_etcd
  tags: [extra-servers, servers]
  serial: 1
  become: true
  gather_facts: false
  roles: [rollout]
  post_tasks:
    - import_role: {name: kube_vip}

# New agents, and those that need no restart.
- name: Agents
  hosts: agents:!servers:!rollout_due
  tags: agents
  become: true
  gather_facts: false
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

- name: CNI
  hosts: servers:agents
  tags: cni
  become: true
  gather_facts: false
  roles: [cni, {role: metallb, tags: metallb}]
  post_tasks:
    - import_role: {name: gpu, tasks_from: register}
      tags: gpu

- name: Addons
  hosts: servers:agents
  tags: addons
  become: true
  gather_facts: false
  roles: [addons]

- name: Verify
  hosts: servers:agents
  tags: verify
  become: true
  gather_facts: false
  roles: [verify]
  post_tasks:
    - import_role: {name: rollout, tasks_from: sweep}
