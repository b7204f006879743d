python: true
steps:
  - reboot: {test_command: systemctl is-system-running --wait}
