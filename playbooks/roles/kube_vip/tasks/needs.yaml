- name: List what kube-vip needs
  bundle_needs: {module: kube_vip, arguments: "{{ kube_vip_arguments }}"}
  when: kube_vip_wanted
