# A play without hosts ends well, so an empty inventory is refused here.
- name: Check that there is a server
  assert:
    that: groups.servers | default([]) | length > 0
    fail_msg: the group "servers" has no hosts; add at least one to the inventory
    quiet: true
  tags: preflight
