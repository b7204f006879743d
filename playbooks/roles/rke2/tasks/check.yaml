# Servers go first, since agents are judged by what the servers are to become.
- name: Check RKE2 on the servers
  rke2_install: "{{ rke2_arguments }}"
  when: "'servers' in group_names"
  changed_when: false

- name: Check RKE2 on the agents
  rke2_install: "{{ rke2_arguments }}"
  when: "'servers' not in group_names"
  changed_when: false
