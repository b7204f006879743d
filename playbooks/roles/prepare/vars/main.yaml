prepare_reboots: "{{ prepared.reboot_needed | default(false) and not prepared.member }}"
