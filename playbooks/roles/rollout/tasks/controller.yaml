- name: Hand the upgrade to system-upgrade-controller
  upgrade_plan:
    distribution: "{{ distribution | default(omit) }}"
    version: "{{ version | default(omit) }}"
    concurrency: "{{ hostvars[(groups.agents | default([]) + groups.servers)[0]].serial | default(omit) }}"
    namespace: "{{ upgrade_controller_namespace | default(omit) }}"
    service_account: "{{ upgrade_controller_service_account | default(omit) }}"
    image: "{{ upgrade_controller_image | default(omit) }}"
    wait: "{{ upgrade_controller_wait | default(omit) }}"
    drain: "{{ rollout_drain_when != 'never' }}"
    drain_timeout: "{{ drain_arguments.timeout | default(omit) }}"
    grace_period: "{{ drain_arguments.grace_period | default(omit) }}"
    pod_selector: "{{ drain_arguments.pod_selector | default(omit) }}"
    force: "{{ drain_arguments.force | default(omit) }}"
    delete_emptydir_data: "{{ drain_arguments.delete_emptydir_data }}"
    versions_file: "{{ versions_file | default(omit) }}"
  run_once: true
  register: rollout_handover
  changed_when: rollout_handover.changed and not rollout_only_checks | default(false)
