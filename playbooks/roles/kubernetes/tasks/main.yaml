- name: Install {{ distribution }}
  include_role:
    name: "{{ distribution }}"
  tags: registries
