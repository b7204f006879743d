- name: Check that the Btrfs subvolumes can be mounted
  btrfs_storage: "{{ storage_arguments }}"
  when: btrfs_storage | default(false) | bool
  check_mode: true
  changed_when: false
