- name: Wait for the API and etcd
  server_wait:
    timeout: "{{ node_start_timeout | default(omit) }}"
  when: "'servers' in group_names"

# A node that has no network yet cannot become Ready.
- name: Wait for the node
  node_wait:
    state: "{{ 'ready' if was_ready or is_networked and rollout_unfinished else 'registered' }}"
    # RKE2's kubelet may keep an earlier build number, so its installer judges the version.
    version: "{{ omit if rollout_reboots | default(false) or distribution | default('') == 'rke2' else kubernetes_survey.version | default(omit) }}"
    timeout: "{{ node_ready_timeout | default(omit) }}"
  vars:
    is_networked: "{{ cni | default('cilium') != 'none' }}"
    was_ready: "{{ rollout_node.ready | default(is_networked) }}"

- name: Uncordon the node
  node_uncordon:
