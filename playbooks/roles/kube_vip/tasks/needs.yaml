- name: List what kube-vip needs
  bundle_needs: {module: kube_vip}
  when: kube_vip_wanted
