- name: Install k3s without starting it
  k3s_install: "{{ k3s_arguments | combine({'only': 'programs'}) }}"
