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

- name: Prepare
  hosts: servers:agents
  tags: prepare
  become: true
  gather_facts: false
  any_errors_fatal: true
  roles: [prepare]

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

- name: First server
  hosts: servers[0]
  tags: [first-server, servers]
  become: true
  gather_facts: false
  roles: [kubernetes]

- name: Extra servers
  hosts: servers[1:]
  tags: [extra-servers, servers]
  serial: 1
  become: true
  gather_facts: false
  roles: [kubernetes]

- name: Agents
  hosts: agents:!servers
  tags: agents
  become: true
  gather_facts: false
  roles: [kubernetes]

- name: CNI
  hosts: servers:agents
  tags: cni
  become: true
  gather_facts: false
  roles: [cni]

- name: Verify
  hosts: servers:agents
  tags: verify
  become: true
  gather_facts: false
  roles: [verify]
