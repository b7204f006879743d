# Each task serves all hosts of the play at once, so a fleet costs one list of nodes.
- run_once: true
  block:
    # First, so that there is a way in even if a wait fails.
    - name: Save the kubeconfig
      kubeconfig: "{{ kubeconfig_arguments }}"

    - name: Wait for the nodes to register
      node_wait:
        hosts: "{{ ansible_play_hosts }}"
        state: registered
        timeout: "{{ node_ready_timeout | default(omit) }}"

    - name: Set the nodes' labels
      node_labels:
        hosts: "{{ ansible_play_hosts }}"

    - name: Set the nodes' taints
      node_taints:
        hosts: "{{ ansible_play_hosts }}"

    - name: Wait for the nodes to be Ready
      node_wait:
        hosts: "{{ ansible_play_hosts }}"
        timeout: "{{ node_ready_timeout | default(omit) }}"
      when: cni | default('cilium') != 'none'

- import_role: {name: gpu, tasks_from: wait}
