- import_role: {name: turn, tasks_from: begin}
  vars: {turn_work: maintenance}
- import_role: {name: turn, tasks_from: reboot}
- import_role: {name: turn, tasks_from: end}
- import_tasks: rebooted.yaml
