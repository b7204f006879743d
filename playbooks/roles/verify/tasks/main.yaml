# Each task serves all hosts of the play at once, so a fleet costs one list of nodes.
- run_once: true
  block:
    # First, so that there is a way in even if a wait fails.
    - name: Save the kubeconfig
      kubeconfig:
      register: verify_kubeconfig

    - name: Wait for the nodes to register
      node_wait: {hosts: "{{ ansible_play_hosts }}", state: registered}

    - name: Set the nodes' labels
      node_labels: {hosts: "{{ ansible_play_hosts }}"}

    - name: Set the nodes' taints
      node_taints: {hosts: "{{ ansible_play_hosts }}"}

    - when: cni | default('cilium') != 'none'
      block:
        - name: Wait for the nodes to be Ready
          node_wait: {hosts: "{{ ansible_play_hosts }}"}

        - name: Wait for the GPUs
          gpu_wait: {hosts: "{{ ansible_play_hosts }}"}

- import_role: {name: turn, tasks_from: sweep}

- name: Say how to use the cluster
  debug: {msg: "kubectl --kubeconfig {{ verify_kubeconfig.path | quote }} --context {{ verify_kubeconfig.context | quote }} get nodes"}
  run_once: true
  when: verify_kubeconfig.changed | default(false) and not ansible_check_mode
