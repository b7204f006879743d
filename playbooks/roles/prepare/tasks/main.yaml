- name: Prepare the host
  node_prepare:
  register: prepared

# A cluster member is rebooted only on request, and in a turn of its own: see site.yaml.
- name: Give a cluster member a turn to reboot
  group_by: {key: prepare_reboot_due}
  changed_when: false
  when: prepared.reboot_needed | default(false) and prepared.member and prepare_reboot_members | default(false) | bool

- name: Ask for a reboot
  debug:
    msg: The memory cgroup needs a reboot.
  when: prepare_reboots
  changed_when: true
  notify: Reboot for the memory cgroup

- name: Reboot before Kubernetes is installed
  meta: flush_handlers

- import_tasks: rebooted.yaml
  when: prepare_reboots

- name: Install NVIDIA's driver and container toolkit
  gpu_prepare:
  when: gpu | default(false) | bool
  tags: gpu
