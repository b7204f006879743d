- name: Load the bundle's images
  k3s_install: "{{ k3s_arguments | combine({'only': 'images'}) }}"
  tags: images
