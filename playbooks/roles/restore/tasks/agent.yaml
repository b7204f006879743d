- name: Reconnect the agent
  cluster_restore: {step: reconnect, confirm: "{{ hostvars[groups.servers[0]].confirmed }}"}
