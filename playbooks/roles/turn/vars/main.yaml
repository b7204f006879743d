turn_hook_paths: >-
  {{ [inventory_dir | default(playbook_dir, true), playbook_dir]
     | product(['/hooks/' ~ turn_hook], ['.yaml', '.yml']) | map('join') | list }}
turn_hook_file: "{{ turn_hook_paths | select('file') | first | default(turn_hook_paths[0]) }}"
