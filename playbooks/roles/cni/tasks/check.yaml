- name: Check the choice of CNI
  fail:
    msg: cni is {{ cni }}, which this release cannot install; set it to cilium, builtin or none
  run_once: true
  when: cni | default('cilium') not in ['cilium', 'builtin', 'none']

- name: Check Cilium
  cilium_install: "{{ cilium_arguments }}"
  check_mode: true
  changed_when: false
  run_once: true
  when: cni | default('cilium') == 'cilium'
