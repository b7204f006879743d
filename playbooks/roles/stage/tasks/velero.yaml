- name: Require a Velero backup
  velero_backup: "{{ upgrade_velero_backup if upgrade_velero_backup is mapping else {} }}"
  when: upgrade_velero_backup is defined and (upgrade_velero_backup is mapping or upgrade_velero_backup | bool)
