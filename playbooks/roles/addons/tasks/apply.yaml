# For a role that needs addons, which it lists in addons_needed. An entry in the inventory's addons wins.
- name: Apply the addons that this needs
  addons: {only: "{{ addons_needed }}"}
  run_once: true
