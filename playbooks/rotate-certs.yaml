# Renews the certificates of one server at a time, then those of the agents, and saves the new kubeconfig.

- name: Servers
  hosts: servers
  tags: servers
  serial: 1
  become: true
  gather_facts: false
  any_errors_fatal: true
  pending_handlers: false
  tasks: &renew
    - name: Record the run in the cluster
      run_record:
      run_once: true

    - name: Renew the certificates
      certificate_renew:
        within_days: "{{ renew_within_days | default(omit) }}"
        timeout: "{{ node_start_timeout | default(omit) }}"
      register: renewed

    - name: Show the next expiry
      debug: {msg: "{{ renewed.summary }}"}

- name: Kubeconfig
  hosts: servers
  tags: servers
  become: true
  gather_facts: false
  pending_handlers: false
  tasks:
    - import_role: {name: verify, tasks_from: kubeconfig}

- name: Agents in batches
  hosts: agents:!servers
  tags: agents
  serial: "{{ hostvars[(groups.agents | default([]) + groups.servers)[0]].serial | default(1) }}"
  become: true
  gather_facts: false
  any_errors_fatal: true
  pending_handlers: false
  tasks: *renew
