- name: Save the kubeconfig
  kubeconfig: "{{ kubeconfig_arguments }}"
  run_once: true
