- run_once: true
  block:
    - name: Check the registration
      cluster_register: "{{ addons_register_arguments }}"
      check_mode: true
      changed_when: false
      when: register_url is defined

    - name: Check the addons
      addons_check: "{{ addons_arguments }}"
      register: addons_checked
      when: addons is defined or addons_implied | length > 0

- name: Check that the host is prepared for Longhorn
  fail:
    msg: "the addon longhorn needs iSCSI here; set prepare_longhorn: true, or false if the host has it by other means"
  when: "'longhorn' in addons_checked.names | default([]) and prepare_longhorn is not defined"
