# One node at a time, and no further one after a failure.
- name: Restart containerd and the kubelet
  kubeadm_install: "{{ kubeadm_arguments }}"
  when: runner_handler_resumed or kubeadm_node.restart_needed | default(true)
  throttle: "{{ restart_throttle | default(1) }}"
  any_errors_fatal: true
