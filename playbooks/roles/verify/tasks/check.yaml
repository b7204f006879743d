# Finds a malformed label or taint, or a kubeconfig that must not be overwritten, before the install.
- run_once: true
  check_mode: true
  block:
    - name: Check where the kubeconfig goes
      kubeconfig: "{{ kubeconfig_arguments }}"
      changed_when: false

    - name: Check the nodes' labels
      node_labels:
        hosts: "{{ ansible_play_hosts }}"
      changed_when: false

    - name: Check the nodes' taints
      node_taints:
        hosts: "{{ ansible_play_hosts }}"
      changed_when: false
