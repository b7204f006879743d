- run_once: true
  block:
    - name: Check the strategy
      assert:
        that: upgrade_strategy | default('direct') in ['direct', 'controller']
        fail_msg: upgrade_strategy must be direct or controller
        quiet: true

    - name: Check that the controller may have the whole cluster
      assert:
        that: ansible_limit is not defined and not hold_running | default(false) | bool
        fail_msg: system-upgrade-controller upgrades every node, so it goes with neither --limit nor hold_running
        quiet: true
      when: rollout_by_controller

    - name: Check that the controller can upgrade the distribution
      assert:
        that: distribution | default('') != 'kubeadm'
        fail_msg: system-upgrade-controller has no image for kubeadm; leave upgrade_strategy out
        quiet: true
      when: rollout_by_controller

    - import_tasks: controller.yaml
      check_mode: true
      when: rollout_by_controller
      vars: {rollout_only_checks: true}
