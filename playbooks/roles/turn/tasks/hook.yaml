- name: Run the hook {{ turn_hook }}
  include_tasks: "{{ turn_hook_file }}"
  when: turn_hook_file is file
