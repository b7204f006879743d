kube_vip_wanted: "{{ api_vip | default('') is truthy and kube_vip | default(true) | bool and 'servers' in group_names }}"

kube_vip_arguments:
  distribution: "{{ distribution }}"
  api_vip: "{{ api_vip }}"
  interface: "{{ kube_vip_interface | default(omit) }}"
  version: "{{ kube_vip_version | default(omit) }}"
  image: "{{ kube_vip_image | default(omit) }}"
  wait: "{{ kube_vip_wait | default(omit) }}"
  versions_file: "{{ versions_file | default(omit) }}"
