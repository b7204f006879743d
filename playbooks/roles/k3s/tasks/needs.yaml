- name: List what k3s needs
  bundle_needs: {module: k3s_install, arguments: "{{ k3s_arguments }}"}
