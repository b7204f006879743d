- name: Keep the API's address with kube-vip
  kube_vip: {founding: "{{ kube_vip_founding | default(false) }}"}
  when: kube_vip_wanted
