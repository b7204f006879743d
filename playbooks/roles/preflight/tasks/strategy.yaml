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

        - name: Check that no variable asks for runner's own turns
          assert:
            that: >-
              not (rollout_window | default('') or rollout_by | default('') or rollout_soak | default(0))
              and rollout_approve | default('never') == 'never'
            fail_msg: system-upgrade-controller knows none of rollout_window, rollout_approve, rollout_soak and rollout_by
            quiet: true

        - name: Check that the controller can do the upgrade
          upgrade_plan:
          check_only: true
