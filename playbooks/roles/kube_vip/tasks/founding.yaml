# kubeadm reaches its own first server through the address.
- name: Set up kube-vip for a new cluster
  kube_vip: "{{ kube_vip_arguments | combine({'founding': true}) }}"
  when: kube_vip_wanted and distribution == 'kubeadm'
