- name: List what Cilium needs
  bundle_needs: {module: cilium_install, arguments: "{{ cilium_arguments }}"}
  run_once: true
  when: cni | default('cilium') == 'cilium'

- name: List what Calico needs
  bundle_needs: {module: calico_install, arguments: "{{ calico_arguments }}"}
  run_once: true
  when: cni | default('cilium') == 'calico'
