# Only reads.
- name: See whether the source is a bundle
  bundle_info: {artifact_source: "{{ artifact_source }}"}
  register: bundle_source

- when: bundle_source.found | default(false)
  block:
    - include_tasks: main.yaml

    - name: Check that the bundle has all that the inventory needs
      bundle_check: {artifact_source: "{{ artifact_source }}"}
      run_once: true
