restore_arguments:
  archive: "{{ archive }}"
  identity: "{{ restore_identity | default(omit) }}"
  distribution: "{{ distribution }}"
  confirm: "{{ confirmed | default(omit) }}"
  timeout: "{{ node_start_timeout | default(omit) }}"
