- name: Install NVIDIA's driver and container toolkit
  gpu_prepare: "{{ gpu_arguments }}"
  when: gpu | default(false) | bool
