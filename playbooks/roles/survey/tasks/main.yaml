- name: See what the installer would do
  action: "{{ distribution }}_install"
  args: {restart: false}
  check_only: true
  register: survey_install

- import_role: {name: turn, tasks_from: survey}
  vars: {turn_job: install, turn_install: "{{ survey_install }}"}
