addons_arguments:
  addons: "{{ addons | default(omit) }}"
  implied: "{{ addons_implied }}"
  distribution: "{{ distribution }}"
  disable: "{{ disable | default(omit) }}"
  registry_mirrors: "{{ addons_registry_mirrors | default(omit) }}"
  prune: "{{ addons_prune | default(omit) }}"
  # Without a pod network, nothing becomes ready.
  wait: "{{ addons_wait | default(cni | default('cilium') != 'none') }}"
  timeout: "{{ addons_timeout | default(omit) }}"
  artifact_source: "{{ artifact_source | default(omit) }}"

addons_gpu_hosts: >-
  {{ (groups.servers + groups.agents | default([])) | map('extract', hostvars)
     | selectattr('gpu', 'defined') | map(attribute='gpu') | map('bool') | select | list }}
addons_implied: "{{ ['nvidia-device-plugin'] if addons_gpu_hosts else [] }}"

addons_register_arguments:
  url: "{{ register_url }}"
  token: "{{ register_token | default(omit) }}"
  name: "{{ cluster_name | default(omit) }}"
  labels: "{{ register_labels | default(omit) }}"
  distribution: "{{ distribution }}"
  playbook: site.yaml
  remaining_tags: [addons, verify]
