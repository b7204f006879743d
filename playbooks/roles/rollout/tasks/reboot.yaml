# A failure stops the rollout only at the end, so that the rest of the batch is not left drained.
- keep_going: true
  block:
    - block:
        - import_tasks: drain.yaml

        - name: Reboot the host
          reboot:
            reboot_timeout: "{{ reboot_timeout | default(omit) }}"
          when: rollout_reboots

        # A node counts as Ready for most of a minute after its kubelet has gone.
        - name: Read the boot id
          slurp: {src: /proc/sys/kernel/random/boot_id}
          register: rollout_boot

        - name: Wait for the kubelet of this boot
          node_wait:
            state: registered
            boot_id: "{{ rollout_boot.content | b64decode | trim }}"
            timeout: "{{ node_start_timeout | default(600) }}"

        - import_tasks: return.yaml
