kube_vip_wanted: "{{ api_vip | default('') is truthy and kube_vip | default(true) | bool and 'servers' in group_names }}"
