- name: Load the bundle's images
  rke2_install: "{{ rke2_arguments | combine({'only': 'images'}) }}"
  tags: images
