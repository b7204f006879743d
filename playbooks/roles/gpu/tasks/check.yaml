- name: Check the GPUs and the sources of their software
  gpu_prepare: "{{ gpu_arguments }}"
  check_mode: true
  changed_when: false
  when: gpu | default(false) | bool
