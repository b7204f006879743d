# Builds the cluster that the inventory describes. Running it again changes only what differs.

- {name: Inventory, hosts: localhost, tags: always, gather_facts: false, quiet: true, roles: [inventory]}
- {name: Reach, hosts: "servers:agents", tags: always, become: true, gather_facts: false, any_errors_fatal: true, quiet: true, roles: [reach]}

- name: Preflight
  hosts: servers:agents
  tags: always
  <<: &play {become: true, gather_facts: false, any_errors_fatal: true, quiet: true}
  tasks:
    - keep_going: true # one run reports every finding
      tags: preflight
      block:
        - name: Compare the hosts
          fleet_check:
          run_once: true
          register: preflight_fleet
        - name: Look for what an earlier Cilium left behind
          residue_check:
        - import_role: {name: preflight}
    - import_role: {name: survey}

- name: Prepare
  hosts: servers:agents
  tags: prepare
  <<: *play
  roles: [prepare]

- name: Reboot members for the memory cgroup
  hosts: prepare_reboot_due
  tags: prepare
  serial: 1
  <<: *play
  tasks:
    - import_role: {name: prepare, tasks_from: reboot_member}

- name: Stage
  hosts: servers:agents
  <<: *play
  tasks:
    - import_role: {name: prepare, tasks_from: ports}
      tags: ports
    - name: Mount the Btrfs subvolumes
      btrfs_storage:
      when: btrfs_storage | default(false) | bool
      tags: storage
    - import_role: {name: stage, tasks_from: images}
      tags: [images, first-server, extra-servers, servers, agents, cni, metallb, addons]
    - import_role: {name: stage, tasks_from: snapshot}
      tags: [first-server, extra-servers, servers]

- name: Unfinished turns
  hosts: unfinished_turns
  tags: [first-server, extra-servers, servers, agents]
  serial: 1
  order: survey
  <<: *play
  roles: [node]

- name: First server
  hosts: servers[0]
  tags: [first-server, servers]
  <<: *play
  roles: [node, kube_vip]

- name: Extra servers
  hosts: servers[1:]
  tags: [extra-servers, servers]
  serial: 1
  order: survey # servers without etcd last
  <<: *play
  roles: [node, kube_vip]

- name: Agents
  hosts: agents:!servers
  tags: agents
  serial: "{{ serial }}"
  order: survey # new agents, and those with nothing to restart, go first and all at once
  <<: *play
  any_errors_fatal: "{{ node_survey.in_turn }}" # a new agent that fails stops no other
  roles: [node]

- name: CNI
  hosts: servers:agents
  tags: cni
  run_once: true
  <<: *play
  tasks:
    - name: Install Cilium
      cilium_install:
      when: cni | default('cilium') == 'cilium'
    - name: Install Calico
      calico_install:
      when: cni | default('cilium') == 'calico'
    - name: Install MetalLB
      metallb_install:
      when: metallb_pools is defined
      tags: metallb
    - name: Make the GPU nodes known to the cluster
      gpu_register: {hosts: "{{ ansible_play_hosts }}"}
      tags: gpu

- name: Addons and last checks
  hosts: servers:agents
  <<: *play
  roles:
    - {role: addons, tags: addons}
    - {role: verify, tags: verify}
