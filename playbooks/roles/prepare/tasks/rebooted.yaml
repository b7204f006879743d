- name: See that the reboot helped
  node_prepare:
  when: not ansible_check_mode
  register: rebooted
  failed_when: rebooted is failed or rebooted.reboot_needed
