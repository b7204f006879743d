- name: Make the GPU nodes known to the cluster
  gpu_register:
    hosts: "{{ ansible_play_hosts }}"
    distribution: "{{ distribution }}"
  run_once: true
