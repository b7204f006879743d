- name: Look for the file that asks for a reboot
  stat:
    path: "{{ reboot_if_exists }}"
  register: rollout_reboot_request
  when: reboot_if_exists is defined

- name: Decide on the reboot
  set_fact:
    rollout_reboots: "{{ reboot_if_exists is not defined or rollout_reboot_request.stat.exists }}"

- import_tasks: enlist.yaml
  vars:
    rollout_needs_turn: "{{ rollout_reboots }}"

- when: rollout_reboots
  block:
    - name: Check that the host is a node
      assert:
        that: rollout_node.registered | default(false)
        fail_msg: the cluster does not answer, or has no such node; run site.yaml first, or leave the host out with --limit
        quiet: true

    - name: Check that the host may go down
      reboot:
      check_mode: true
      changed_when: false
