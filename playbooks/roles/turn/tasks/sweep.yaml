# The survey cannot see a mark while the API is down.
- name: Look again for an unfinished turn
  turn_survey: {work: none}
  register: turn_swept
  when: node_survey.surveyed and not node_survey.seen

- when: turn_swept is not skipped and node_survey.due
  block:
    - import_tasks: begin.yaml
    - import_tasks: end.yaml
