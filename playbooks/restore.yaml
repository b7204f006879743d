# Brings the cluster back from an archive of backup.yaml, on the same or on blank hosts: -e archive=FILE.
# It verifies the archive, lists what it will destroy, and asks first. -e confirm=CLUSTER answers.
# Another cluster's archive is refused. -e restore_from=NAME moves or copies that cluster to blank hosts.
# If it is interrupted, run it again.

- name: Stop the servers
  hosts: servers
  <<: &play {become: true, gather_facts: false, any_errors_fatal: true}
  tasks:
    - import_role: {name: restore, tasks_from: check}

    - when: not restore_survey.installed
      block:
        - import_role: {name: prepare}
        - name: Mount the Btrfs subvolumes
          btrfs_storage:
          when: btrfs_storage | default(false) | bool

    - import_role: {name: restore, tasks_from: stop}

- name: First server
  hosts: servers[0]
  <<: *play
  tasks:
    - import_role: {name: restore, tasks_from: first}
      when: not ansible_check_mode

- name: Extra servers
  hosts: servers[1:]
  serial: 1
  <<: *play
  tasks:
    - when: not ansible_check_mode
      block:
        - include_role: {name: "{{ distribution }}"}
        - import_role: {name: kube_vip}

- name: Agents
  hosts: agents:!servers
  become: true
  gather_facts: false
  tasks:
    - import_role: {name: restore, tasks_from: agent}

# Joins blank agents, saves the kubeconfig, and waits for the nodes.
- import_playbook: site.yaml
  when: not ansible_check_mode
