- name: Refuse variables that kubeadm has no use for
  fail:
    msg: "{{ item }} has no effect with distribution kubeadm: leave it out; {{ kubeadm_unused_variables[item] }}"
  loop: "{{ kubeadm_unused_variables | list }}"
  when: lookup('vars', item, default=false) is truthy

# Servers go first, since agents are judged by what the servers are to become.
- name: Check the servers
  kubeadm_install: "{{ kubeadm_arguments }}"
  when: "'servers' in group_names"
  changed_when: false

- name: Check the agents
  kubeadm_install: "{{ kubeadm_arguments }}"
  when: "'servers' not in group_names"
  changed_when: false
