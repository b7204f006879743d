- name: Check that no minor version is skipped
  upgrade_route:
    hosts: "{{ ansible_play_hosts }}"
    cilium_version: "{{ cilium_version | default(omit) if cni | default('cilium') == 'cilium' else omit }}"
    versions_file: "{{ versions_file | default(omit) }}"
  run_once: true
  check_mode: true
  changed_when: false
