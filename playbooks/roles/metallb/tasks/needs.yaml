- name: List what MetalLB needs
  bundle_needs: {module: metallb_install, arguments: "{{ metallb_arguments }}"}
  run_once: true
  when: metallb_pools is defined
