- name: Prepare the host
  node_prepare: "{{ prepare_arguments }}"
  register: prepared

- name: Ask for a reboot
  debug:
    msg: The memory cgroup needs a reboot.
  when: prepare_reboots
  changed_when: true
  notify: Reboot for the memory cgroup

- name: Reboot before Kubernetes is installed
  meta: flush_handlers

- name: See that the reboot helped
  node_prepare: "{{ prepare_arguments }}"
  when: prepare_reboots and not ansible_check_mode
  register: rebooted
  failed_when: rebooted is failed or rebooted.reboot_needed
