- vars:
    version: "{{ restore_survey.version }}"
    cluster_token: "{{ restore_survey.token or omit }}"
  block:
    - name: Install the programs
      action: "{{ distribution }}_install"
      args: {only: programs}
      when: not restore_survey.startable or not restore_survey.installed or server_role is defined

    - name: Load the snapshot
      cluster_restore: {step: load, confirm: "{{ confirmed }}"}

    - name: Build the control plane around the data
      include_role: {name: "{{ distribution }}"}
      when: not restore_survey.startable

- import_role: {name: kube_vip}

- name: Make room for the other servers
  cluster_restore: {step: forget_servers, confirm: "{{ confirmed }}"}
