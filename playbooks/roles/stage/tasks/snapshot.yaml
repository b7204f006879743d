- run_once: true
  when: rollout_order.upgrade | default(false)
  block:
    - import_tasks: velero.yaml

    # A run that finishes an interrupted one keeps that one's snapshot, from before the first change.
    - name: Save a snapshot of etcd
      etcd_snapshot:
        name: before-{{ rollout_order.server_version | replace('+', '-') | lower }}
        max_age: "{{ upgrade_snapshot_max_age | default('1h') }}"
        servers: "{{ groups.servers }}"
      when: rollout_order.server_version != '' and upgrade_snapshot | default(true) | bool
