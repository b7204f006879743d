- name: Keep the API's address with kube-vip
  kube_vip: "{{ kube_vip_arguments }}"
  when: kube_vip_wanted
