# Ahead of all turns: an upgraded server, or a new chart, may start pods on any node.
- name: Load the images
  action: "{{ distribution }}_install"
  args: {only: images}
  when: bundle_source.found | default(false) or kubeadm_images is defined and node_survey.upgrade | default(false)
