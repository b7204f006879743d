- name: Reach the host
  turn_skip_down:
