- name: List what the GPUs need
  bundle_needs: {module: gpu_prepare, arguments: "{{ gpu_arguments }}"}
  when: gpu | default(false) | bool
