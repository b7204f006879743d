- name: Check the ports between the nodes
  port_check:
    hosts: "{{ ansible_play_hosts_all }}"
    distribution: "{{ distribution }}"
    cni: "{{ cni | default(omit) }}"
    embedded_registry: "{{ embedded_registry | default(omit) }}"
    timeout: "{{ port_check_timeout | default(omit) }}"
  run_once: true
  # Check mode has not opened the firewall's ports, so what is blocked now says nothing.
  when: not ansible_check_mode or firewall | default('none', true) | lower in ['none', 'false', 'no', 'off']
