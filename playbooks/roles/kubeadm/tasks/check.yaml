- name: Refuse variables that kubeadm has no use for
  fail:
    msg: "{{ item }} has no effect with distribution kubeadm: leave it out; {{ kubeadm_unused_variables[item] }}"
  loop: "{{ kubeadm_unused_variables | list }}"
  when: lookup('vars', item, default=false) is truthy

- name: Check the node
  kubeadm_install: "{{ kubeadm_arguments }}"
  changed_when: false
