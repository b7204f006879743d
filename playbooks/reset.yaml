# Removes Kubernetes and its data from every host, or from those of --limit.
# It lists what it will destroy, and asks first. -e confirm=CLUSTER answers.

- name: Reset
  hosts: servers:agents
  become: true
  gather_facts: false
  any_errors_fatal: true
  pending_handlers: false
  vars:
    uninstall_arguments:
      distribution: "{{ distribution }}"
      # Quorum matters unless all servers go.
      force: "{{ groups.servers | default([]) | difference(ansible_play_hosts) | length == 0 }}"
      timeout: "{{ uninstall_timeout | default(omit) }}"
  tasks:
    - name: See what the host has
      node_uninstall: "{{ uninstall_arguments }}"
      check_mode: true
      changed_when: false
      register: reset_survey

    - import_role: {name: confirm}
      vars:
        confirm_cluster: "{{ reset_survey.cluster }}"
        confirm_losses: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, ['reset_survey', 'destroys']))) }}"

    - name: Record the run in the cluster
      run_record:
      run_once: true
      when: not uninstall_arguments.force

    - name: Uninstall
      node_uninstall: "{{ uninstall_arguments | combine({'confirm': confirmed}) }}"

    - name: List what stays
      debug: {msg: "{{ reset_survey.keeps }}"}
      when: reset_survey.keeps is truthy
