prepare_arguments:
  distribution: "{{ distribution | default(omit) }}"
  cni: "{{ cni | default(omit) }}"
  server: "{{ 'servers' in group_names }}"
  cluster_cidr: "{{ cluster_cidr | default(omit) }}"
  service_cidr: "{{ service_cidr | default(omit) }}"
  embedded_registry: "{{ embedded_registry | default(omit) }}"
  metallb: "{{ metallb_pools is defined }}"
  hostname: "{{ prepare_hostname | default(omit) }}"
  domain: "{{ prepare_domain | default(omit) }}"
  timezone: "{{ prepare_timezone | default(omit) }}"
  locale: "{{ prepare_locale | default(omit) }}"
  time_sync: "{{ prepare_time_sync | default(omit) }}"
  swap_off: "{{ prepare_swap_off | default(omit) }}"
  modules: "{{ prepare_modules | default(omit) }}"
  sysctls: "{{ prepare_sysctls | default(omit) }}"
  longhorn: "{{ prepare_longhorn | default(omit) }}"
  btrfs: "{{ btrfs_storage | default(false) | bool and btrfs_subvolumes is not defined }}"
  docker_socket: "{{ prepare_docker_socket | default(omit) }}"
  firewall: "{{ firewall | default(omit) }}"
  firewall_ports: "{{ firewall_ports | default(omit) }}"
  firewall_node_ports: "{{ firewall_node_ports | default(omit) }}"
  firewall_node_sources: "{{ firewall_node_sources | default(omit) }}"
  firewall_undo_after: "{{ firewall_undo_after | default(omit) }}"

# A cluster member is rebooted only on request.
prepare_reboots: >-
  {{ prepared.reboot_needed | default(false)
     and (not prepared.member or prepare_reboot_members | default(false) | bool) }}
