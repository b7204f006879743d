gpu_arguments:
  distribution: "{{ distribution }}"
  role: "{{ 'server' if 'servers' in group_names else 'agent' }}"
  setup: "{{ gpu_setup | default(omit) }}"
  driver_branch: "{{ gpu_driver_branch | default(omit) }}"
  repository: "{{ gpu_repository | default(omit) }}"
