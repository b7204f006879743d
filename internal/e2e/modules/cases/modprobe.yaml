# A lab host loads no module and sees these as built in, so this compares what persists. Ansible's
# module needs /proc/modules, which the lab's kernel may lack, so its Python is shown an empty one.
oracle_python: /usr/local/bin/python-without-modules
steps:
  - before: |
      cat >/usr/local/bin/python-without-modules <<'END'
      #!/bin/sh
      exec unshare --mount sh -ec 'mount -t tmpfs tmpfs /proc; : >/proc/modules; exec /usr/bin/python3 "$@"' sh "$@"
      END
      chmod +x /usr/local/bin/python-without-modules
    community.general.modprobe: {name: overlay}
    look: &persisted grep -rs vxlan /etc/modules-load.d /etc/modprobe.d | sort
  - community.general.modprobe: {name: vxlan, persistent: present}
    look: *persisted
  - community.general.modprobe: {name: vxlan, params: udp_port=8472, persistent: present}
    look: *persisted
  - community.general.modprobe: {name: vxlan, persistent: absent}
    look: *persisted
  - community.general.modprobe: {name: no_such_module, state: absent}
  - community.general.modprobe: {name: no_such_module}
    fails: true
    keep: [changed, failed]
    differs:
      "check:changed": An earlier task may install the module, so check mode predicts its loading.
      "check:failed": The same.
