- run_once: true
  check_mode: true
  block:
    - name: Check the choice of CNI
      fail:
        msg: cni is {{ cni }}, which this release cannot install; set it to cilium, calico, builtin or none
      when: cni | default('cilium') not in ['cilium', 'calico', 'builtin', 'none']

    - name: Check Cilium
      cilium_install: "{{ cilium_arguments }}"
      changed_when: false
      when: cni | default('cilium') == 'cilium'

    - name: Check Calico
      calico_install: "{{ calico_arguments }}"
      changed_when: false
      when: cni | default('cilium') == 'calico'
