# The condition also drops a request that an earlier run left pending and that no longer holds.
- name: Reboot for the memory cgroup
  reboot:
  when: prepare_reboots
  throttle: 1
