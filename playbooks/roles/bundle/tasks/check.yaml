# Only reads. Hosts that install from a bundle join the group bundled.
- name: See whether the source is a bundle
  bundle_info: {artifact_source: "{{ artifact_source }}"}
  register: bundle_source

- when: bundle_source.found | default(false)
  block:
    - name: Note the bundle
      group_by: {key: bundled}
      changed_when: false

    - include_tasks: main.yaml

    - name: Check that the bundle has all that the inventory needs
      bundle_check: {artifact_source: "{{ artifact_source }}"}
      run_once: true
