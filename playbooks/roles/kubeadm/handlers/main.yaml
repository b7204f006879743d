# It restarts only a node that still needs it, and waits until that node is healthy again.
- name: Restart containerd and the kubelet
  kubeadm_install:
  when: runner_handler_resumed or kubeadm_node.restart_needed | default(true)
  throttle: "{{ 0 if node_survey.due | default(false) else 1 }}" # in a turn, serial sets the pace
  any_errors_fatal: true
