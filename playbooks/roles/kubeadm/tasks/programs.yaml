- name: Install kubeadm without starting it
  kubeadm_install: "{{ kubeadm_arguments | combine({'only': 'programs'}) }}"
