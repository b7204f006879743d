- name: Install MetalLB
  metallb_install: "{{ metallb_arguments }}"
  run_once: true
  when: metallb_pools is defined
