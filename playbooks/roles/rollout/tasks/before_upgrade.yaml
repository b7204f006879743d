- import_tasks: velero.yaml

# A run that finishes an interrupted one keeps that one's snapshot, from before the first change.
- name: Save a snapshot of etcd
  etcd_snapshot:
    name: before-{{ hostvars[upgrading_servers[0]].kubernetes_survey.version | replace('+', '-') | lower }}
    max_age: "{{ upgrade_snapshot_max_age | default('1h') }}"
    servers: "{{ groups.servers }}"
    data_dir: "{{ hostvars[groups.servers[0]].data_dir | default(omit) }}"
  vars:
    upgrading_servers: "{{ groups.servers | select('in', ansible_play_hosts) | list }}"
  run_once: true
  when: upgrading_servers | length > 0 and upgrade_snapshot | default(true) | bool

- name: Get ready for kubeadm
  include_role: {name: kubeadm, tasks_from: images}
  when: distribution == 'kubeadm'
  tags: images
