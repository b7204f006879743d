# Only reads. Every check runs, so one run reports all findings; any finding stops all hosts.
- keep_going: true
  check_mode: true
  block:
    - name: Compare the hosts
      fleet_check:
        hosts: "{{ ansible_play_hosts_all }}"
        max_clock_skew: "{{ max_clock_skew | default(omit) }}"
      run_once: true
      register: preflight_fleet

    - name: Look for what an earlier Cilium left behind
      residue_check:

    - name: Read the certificates
      certificate_info:
        warn_days: "{{ certificate_warn_days | default(omit) }}"
      register: preflight_certificates

    - name: Show the first expiry
      debug: {msg: "{{ preflight_certificates.summary }}"}
      when: "'servers' in group_names and preflight_certificates.summary | default('') != ''"

    - name: Check the storage
      import_role: {name: storage, tasks_from: check}

    # Without a known distribution and CNI, these could only repeat that.
    - when: preflight_fleet.settled | default(true)
      keep_going: true
      block:
        - name: Check the bundle
          include_role: {name: bundle, tasks_from: check}
          when: artifact_source | default('') is truthy

        - name: Check the preparation
          import_role: {name: prepare, tasks_from: check}

        - name: Check the route
          import_role: {name: rollout, tasks_from: route}

        - name: Check the distribution
          include_role: {name: "{{ distribution }}", tasks_from: check}

        - name: Check the network
          import_role: {name: cni, tasks_from: check}

        - name: Check the addons
          import_role: {name: addons, tasks_from: check}

        - name: Check the API's address
          import_role: {name: kube_vip, tasks_from: check}

        - name: Check the load balancer's pools
          import_role: {name: metallb, tasks_from: check}

        - name: Check the GPUs
          import_role: {name: gpu, tasks_from: check}

        - name: Check labels, taints and the kubeconfig
          import_role: {name: verify, tasks_from: check}
