- run_once: true
  block:
    - name: Register the cluster
      cluster_register: {playbook: site.yaml, remaining_tags: [addons, verify]}
      when: register_url is defined

    - name: Apply the addons
      addons:
