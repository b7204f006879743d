# With "builtin" the distribution's role has done the work, and with "none" there is none.
- name: Install Cilium
  cilium_install: "{{ cilium_arguments }}"
  run_once: true
  when: cni | default('cilium') == 'cilium'

- name: Install Calico
  calico_install: "{{ calico_arguments }}"
  run_once: true
  when: cni | default('cilium') == 'calico'
