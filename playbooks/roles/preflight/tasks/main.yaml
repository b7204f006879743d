# Asks the module of each later phase what it would refuse. Every check runs, so one run reports all findings.
- keep_going: true
  check_only: true
  block:
    - name: Read the certificates
      certificate_info:
      register: preflight_certificates

    - name: Show the first expiry
      debug: {msg: "{{ preflight_certificates.summary }}"}
      when: "'servers' in group_names and preflight_certificates.summary | default('') != ''"

    - name: Check that the Btrfs subvolumes can be mounted
      btrfs_storage:
      when: btrfs_storage | default(false) | bool

    # Without a known distribution and CNI, these could only repeat that.
    - when: preflight_fleet.settled | default(true)
      keep_going: true
      block:
        - name: Check the bundle
          include_role: {name: bundle, tasks_from: check}
          when: artifact_source | default('') is truthy

        - name: Check that the host can be prepared
          node_prepare:

        - name: Check that no minor version is skipped
          upgrade_route: {hosts: "{{ ansible_play_hosts }}"}
          run_once: true

        - name: Check Kubernetes
          action: "{{ distribution }}_install"

        - name: Check the CNI
          action: "{{ cni | default('cilium') }}_install"
          run_once: true
          when: cni | default('cilium') in ['cilium', 'calico']

        - name: Check the registration
          cluster_register: {playbook: site.yaml, remaining_tags: [addons, verify]}
          run_once: true
          when: register_url is defined

        - name: Check the addons
          addons_check:
          run_once: true
          register: addons_checked

        - name: Check that the host is prepared for Longhorn
          fail:
            msg: "the addon longhorn needs iSCSI here; set prepare_longhorn: true, or false if the host has it by other means"
          when: "'longhorn' in addons_checked.names | default([]) and prepare_longhorn is not defined"

        - import_role: {name: kube_vip}

        - name: Check MetalLB
          metallb_install:
          run_once: true
          when: metallb_pools is defined

        - name: Check the GPUs and the sources of their software
          gpu_prepare:
          when: gpu | default(false) | bool

        - run_once: true
          block:
            - name: Check where the kubeconfig goes
              kubeconfig:

            - name: Check the nodes' labels
              node_labels: {hosts: "{{ ansible_play_hosts }}"}

            - name: Check the nodes' taints
              node_taints: {hosts: "{{ ansible_play_hosts }}"}
