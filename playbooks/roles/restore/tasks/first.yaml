- vars:
    version: "{{ restore_survey.version }}"
    cluster_token: "{{ restore_survey.token or omit }}"
  block:
    - name: Install the programs
      include_role: {name: "{{ distribution }}", tasks_from: programs}
      when: distribution == 'kubeadm' or not restore_survey.installed or server_role is defined

    - name: Load the snapshot
      cluster_restore: "{{ restore_arguments | combine({'step': 'load'}) }}"

    # k3s and RKE2 run by now. kubeadm builds its control plane around the data.
    - when: distribution == 'kubeadm'
      block:
        - import_role: {name: kube_vip, tasks_from: founding}
        - import_role: {name: kubernetes}

- import_role: {name: kube_vip}

- name: Make room for the other servers
  cluster_restore: "{{ restore_arguments | combine({'step': 'forget_servers'}) }}"
