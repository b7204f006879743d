- name: Wait for the GPUs
  gpu_wait:
    hosts: "{{ ansible_play_hosts }}"
    timeout: "{{ gpu_timeout | default(omit) }}"
  run_once: true
  when: cni | default('cilium') != 'none'
