- name: Check the ports between the nodes
  port_check:
  run_once: true
  # Check mode has not opened the firewall's ports, so what is blocked now says nothing.
  when: not ansible_check_mode or firewall | default('none', true) | lower in ['none', 'false', 'no', 'off']
