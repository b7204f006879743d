# Fetches one verified archive of the cluster's state into backups/, and has every server save snapshots by itself.
# The archive holds the cluster's keys and Secrets. backup_recipients encrypts it.

# --limit would leave out localhost, and with it the next play.
- name: Limit
  hosts: servers:agents
  tags: backup
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Check that there is no limit
      assert:
        that: ansible_limit is not defined
        fail_msg: a backup is of the whole cluster, so leave --limit out
        quiet: true
      run_once: true

    - name: Record the run in the cluster
      run_record:
      run_once: true
      tags: always

- name: Backup
  hosts: localhost
  tags: backup
  gather_facts: false
  become: true
  tasks:
    # Any one server will do, so that a backup works while another is down.
    - name: Find a server
      etcd_snapshot: {name: backup, servers: "{{ groups.servers }}", state: listed}
      register: backup_server

    - delegate_to: "{{ backup_server.host }}"
      block:
        - name: Save a snapshot of etcd
          etcd_snapshot: {name: backup}
          register: backup_snapshot

        - block:
            - name: Fetch the archive
              cluster_backup: {snapshot: "{{ backup_snapshot.path }}"}
              register: backup_archive
          # A nightly job that keeps failing must not fill the server's disk.
          always:
            - name: Delete the server's copies of older backups
              etcd_snapshot: {name: backup, state: pruned, keep: 1}

    - name: Show the archive
      debug: {msg: "{{ backup_archive.path }}"}

- name: Schedule
  hosts: servers
  tags: schedule
  become: true
  gather_facts: false
  tasks:
    - name: Save snapshots on a timer
      etcd_snapshot:
        state: "{{ 'scheduled' if scheduled else 'unscheduled' }}"
      vars:
        scheduled: "{{ snapshot_schedule | default(true) | bool and server_role | default('all') != 'control-plane' }}"
