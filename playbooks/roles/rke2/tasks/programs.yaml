- name: Install rke2 without starting it
  rke2_install: "{{ rke2_arguments | combine({'only': 'programs'}) }}"
