# Collects all that the inventory needs into a folder; "runner bundle" plays this. It contacts no node.

- {name: Inventory, hosts: localhost, gather_facts: false, roles: [inventory]}

- name: Bundle
  hosts: servers:agents
  gather_facts: false
  any_errors_fatal: true
  pre_tasks:
    - name: Check that the bundle is for the whole cluster, and has a folder
      assert:
        that: [ansible_limit is not defined, distribution is defined, bundle_folder is defined or artifact_source is defined]
        fail_msg: set distribution, name a folder or set artifact_source, and leave no host out with --limit
        quiet: true
      run_once: true
  roles: [bundle]
  post_tasks:
    - name: Collect
      bundle_save:
        dest: "{{ bundle_folder | default(artifact_source) | regex_replace('^file://|/bundle.json$', '') }}"
      run_once: true
      delegate_to: localhost
      register: bundle_saved
      when: bundle_only_checks is not defined

    - name: Show the bundle
      debug: {msg: "{{ bundle_saved.summary | join('\n') }}"}
      run_once: true
      when: bundle_saved.summary | default([]) | length > 0

    - name: Check that the bundle has all that the inventory needs
      bundle_check: {artifact_source: "{{ bundle_folder }}", ask_hosts: false}
      run_once: true
      delegate_to: localhost
      when: bundle_only_checks is defined
