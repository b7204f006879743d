- name: Mount the Btrfs subvolumes
  btrfs_storage: "{{ storage_arguments }}"
  when: btrfs_storage | default(false) | bool
