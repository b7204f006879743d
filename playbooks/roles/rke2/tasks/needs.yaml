- name: List what RKE2 needs
  bundle_needs: {module: rke2_install, arguments: "{{ rke2_arguments }}"}
