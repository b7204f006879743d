# Without the survey no host gets a turn, and the run would end well with nothing done.
- name: Check that the survey ran
  assert:
    that: node_survey.surveyed
    fail_msg: nothing was done, since --start-at-task or --skip-tags left the survey out; --limit chooses hosts
    quiet: true
  run_once: true
