kubeconfig_arguments:
  path: "{{ kubeconfig_file | default('kubeconfig') }}"
  context: "{{ kubeconfig_context | default(omit) }}"
  merge: "{{ kubeconfig_merge | default(omit) }}"
  api_endpoint: "{{ api_endpoint | default(omit) }}"
  api_vip: "{{ api_vip | default(omit) }}"
