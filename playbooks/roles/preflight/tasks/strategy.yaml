- run_once: true
  block:
    - name: Check the strategy
      assert:
        that: upgrade_strategy | default('direct') in ['direct', 'controller']
        fail_msg: upgrade_strategy must be direct or controller
        quiet: true

    - when: rollout_by_controller
      block:
        - name: Check that the controller may have the whole cluster
          assert:
            that: ansible_limit is not defined and not hold_running | default(false) | bool
            fail_msg: system-upgrade-controller upgrades every node, so it goes with neither --limit nor hold_running
            quiet: true

        - name: Check that the controller can do the upgrade
          upgrade_plan:
          check_only: true
