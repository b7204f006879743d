# Takes one node out of the cluster, also if its host is dead: -e node=NAME.
# It lists what it will destroy, and asks first. -e confirm=CLUSTER answers.

# --limit would leave out localhost, and with it the next play.
- name: Limit
  hosts: servers:agents
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Check that there is no limit
      assert:
        that: ansible_limit is not defined
        fail_msg: leave --limit out, and name the node with -e node=NAME
        quiet: true
      run_once: true

    - name: Record the run in the cluster
      run_record:
      run_once: true

- name: Remove a node
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check that a node is named
      assert:
        that: node is defined
        fail_msg: name the node with -e node=NAME
        quiet: true

    - name: See what the cluster has of the node
      node_remove: {node: "{{ node }}"}
      check_only: true
      register: leaver

    - name: See what its host has
      node_uninstall: {force: true}
      delegate_to: "{{ leaver.host or 'localhost' }}"
      become: true
      when: leaver.host != ''
      check_only: true
      register: leaver_host

    - import_role: {name: confirm}
      vars:
        confirm_cluster: "{{ leaver.cluster }}"
        confirm_losses: "{{ (leaver.destroys or []) + (leaver_host.destroys | default([], true)) }}"

    # The pods of a node that is not Ready go with the Node.
    - import_role: {name: turn, tasks_from: drain}
      vars: {node_name: "{{ hostvars.localhost.leaver.node_name }}"}
      when: leaver.ready

    - name: Take the node out of the cluster
      node_remove: {node: "{{ node }}", confirm: "{{ confirmed }}"}

    - name: Uninstall
      node_uninstall: {confirm: "{{ confirmed }}", force: true}
      delegate_to: "{{ leaver.host or 'localhost' }}"
      become: true
      when: leaver.host != ''

    # It may have pointed at that server.
    - name: Save the kubeconfig
      kubeconfig:
      when: leaver.host in groups.servers or leaver.host == ''
