- run_once: true
  block:
    - name: Register the cluster
      cluster_register: "{{ addons_register_arguments }}"
      when: register_url is defined

    - name: Apply the addons
      addons: "{{ addons_arguments }}"
      when: addons is defined or addons_implied | length > 0
