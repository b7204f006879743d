# Removes Kubernetes and its data from every host, or from those of --limit.
# It lists what it will destroy, and asks first. -e confirm=CLUSTER answers.

- name: Reset
  hosts: servers:agents
  become: true
  gather_facts: false
  any_errors_fatal: true
  vars:
    # Quorum matters unless all servers go.
    all_servers_go: "{{ groups.servers | default([]) | difference(ansible_play_hosts) | length == 0 }}"
  tasks:
    - name: See what the host has
      node_uninstall: {force: "{{ all_servers_go }}"}
      check_only: true
      register: reset_survey

    - import_role: {name: confirm}
      vars:
        confirm_cluster: "{{ reset_survey.cluster }}"
        confirm_losses: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, ['reset_survey', 'destroys']))) }}"

    - name: Record the run in the cluster
      run_record:
      run_once: true
      when: not all_servers_go

    - name: Uninstall
      node_uninstall: {force: "{{ all_servers_go }}", confirm: "{{ confirmed }}"}

    - name: List what stays
      debug: {msg: "{{ reset_survey.keeps }}"}
      when: reset_survey.keeps is truthy
