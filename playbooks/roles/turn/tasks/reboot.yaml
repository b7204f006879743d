- name: Reboot the host
  reboot: {reboot_timeout: "{{ reboot_timeout | default(omit) }}"}

- name: Wait for the kubelet of this boot
  node_wait: {state: registered, timeout: "{{ node_start_timeout | default(600) }}"}
