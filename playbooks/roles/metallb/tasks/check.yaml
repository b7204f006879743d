- when: metallb_pools is defined
  check_mode: true
  keep_going: true
  block:
    - name: Check that ServiceLB is off
      assert:
        that: "'servicelb' in [disable | default([]), server_config.disable | default([])] | flatten | join(',')"
        fail_msg: k3s's ServiceLB would claim the same Services as MetalLB; add servicelb to disable
        quiet: true
      when: distribution == 'k3s' and 'servers' in group_names

    - name: Check MetalLB
      metallb_install: "{{ metallb_arguments }}"
      run_once: true
      changed_when: false
