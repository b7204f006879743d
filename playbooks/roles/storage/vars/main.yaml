storage_arguments:
  device: "{{ btrfs_device | default(omit) }}"
  subvolumes: "{{ btrfs_subvolumes | default(omit) }}"
  options: "{{ btrfs_options | default(omit) }}"
