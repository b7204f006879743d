- name: List what the addons need
  bundle_needs: {module: addons, arguments: "{{ addons_arguments }}"}
  run_once: true
  when: addons is defined or addons_implied | length > 0
