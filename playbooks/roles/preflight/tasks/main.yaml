# Only reads. Every check runs, so one run reports all findings; any finding stops all hosts.
- keep_going: true
  check_mode: true
  block:
    - name: Look for what an earlier Cilium left behind
      residue_check:

    - name: Check the preparation
      import_role: {name: prepare, tasks_from: check}

    - name: Check the storage
      import_role: {name: storage, tasks_from: check}

    - name: Check {{ distribution }}
      include_role: {name: "{{ distribution }}", tasks_from: check}

    - name: Check the network
      import_role: {name: cni, tasks_from: check}

    - name: Check labels, taints and the kubeconfig
      import_role: {name: verify, tasks_from: check}
