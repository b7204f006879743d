- name: Check kube-vip
  kube_vip: "{{ kube_vip_arguments }}"
  check_mode: true
  changed_when: false
  when: kube_vip_wanted
