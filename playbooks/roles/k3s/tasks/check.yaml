# Servers go first, since agents are judged by what the servers are to become.
- name: Check k3s on the servers
  k3s_install: "{{ k3s_arguments }}"
  when: "'servers' in group_names"
  changed_when: false

- name: Check k3s on the agents
  k3s_install: "{{ k3s_arguments }}"
  when: "'servers' not in group_names"
  changed_when: false
