# Files under mounts stand in for disks, firmware and processors that a lab host lacks.
python: true
steps:
  - before: |
      put() { mkdir -p "${1%/*}"; printf '%s\n' "$2" >"$1"; }
      mkdir -p /dev/disk; for folder in /sys/block /sys/devices/virtual /dev/disk; do mount -t tmpfs none $folder; done
      cd /sys/devices/virtual
      for pair in bios_date=04/01/2024 bios_version=1.2 board_name='X 11' chassis_type=23 product_name=Rack product_serial=S-1 sys_vendor=Acme product_version=' '; do
        put dmi/id/"${pair%=*}" "${pair#*=}"
      done
      for pair in size=3907029168 removable=0 device/vendor='ATA   ' device/model='Disk 2TB ' device/serial=SER1 queue/rotational=1 \
        queue/scheduler='none [bfq]' queue/logical_block_size=512 queue/discard_granularity=0 \
        sda1/size=2048 sda1/start=2048 sda2/size=1000000 sda2/start=4096 sda2/holders/dm-0/dm/name=vg-root; do
        put pci/sda/"${pair%=*}" "${pair#*=}"
      done
      for pair in size=1000215216 removable=0 queue/rotational=0 queue/logical_block_size=4096 nvme0n1p1/size=1048576 nvme0n1p1/start=2048; do
        put pci/nvme0n1/"${pair%=*}" "${pair#*=}"
      done
      put block/dm-0/size 990000; put block/dm-0/dm/name vg-root; put block/dm-0/queue/logical_block_size 512; mkdir -p block/dm-0/slaves/sda2
      ln -s ../devices/virtual/pci/sda ../devices/virtual/pci/nvme0n1 ../devices/virtual/block/dm-0 /sys/block
      cd /dev/disk; mkdir by-id by-uuid by-label
      ln -s ../../sda by-id/ata-Disk; ln -s ../../sda by-id/wwn-0x5000c5; ln -s ../../sda1 by-uuid/AB-CD; ln -s ../../sda1 by-label/EFI
      for n in 0 1; do printf 'processor\t: %s\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel name\t: Xeon: 8\nflags\t\t: fpu avx2\n\n' $n; done >/run/cpuinfo
      mount --bind /run/cpuinfo /proc/cpuinfo
      echo 'a=1 a=2 b b=3 d= e=f=g' >/run/cmdline; mount --bind /run/cmdline /proc/cmdline
      put /etc/iscsi/initiatorname.iscsi InitiatorName=iqn.1993-08.org.debian:01:ab; put /etc/nvme/hostnqn nqn.2014:uuid:1
    setup: {}
    keep: [ansible_facts/ansible_device*, ansible_facts/ansible_bios*, ansible_facts/ansible_board*, ansible_facts/ansible_chassis*,
      ansible_facts/ansible_product*, ansible_facts/ansible_system_vendor, ansible_facts/ansible_form_factor, ansible_facts/ansible_processor,
      ansible_facts/ansible_flags, ansible_facts/*cmdline, ansible_facts/ansible_iscsi_iqn, ansible_facts/ansible_hostnqn]
    differs:
      ansible_facts/ansible_devices/*/host: It takes lspci.
      ansible_facts/ansible_devices/*/virtual: Ansible gives 1 for every disk.
  - before: |
      umount /sys/block /sys/devices/virtual /dev/disk /proc/cpuinfo /proc/cmdline
      cp /etc/resolv.conf /run/resolv.conf
      printf 'domain lan\nsearch a b\nsearch c\noptions ndots:2 edns0\nsortlist 192.0.2.0\n' >>/etc/resolv.conf
      ip link add br0 type bridge; ip link add v0 type veth peer v1; ip link set v0 master br0
    setup: {}
    keep: [ansible_facts/ansible_dns, ansible_facts/ansible_br0/type, ansible_facts/ansible_br0/interfaces, ansible_facts/ansible_br0/stp,
      ansible_facts/ansible_eth0, ansible_facts/ansible_distribution_file*, ansible_facts/ansible_is_chroot, ansible_facts/ansible_local*,
      ansible_facts/ansible_python/version/m*r, ansible_facts/ansible_python/executable, ansible_facts/ansible_systemd/version,
      ansible_facts/ansible_ssh_host_key_ed25519_public_keytype]
  - before: |
      cat /run/resolv.conf >/etc/resolv.conf; ip link del br0; ip link del v0
      mkdir -p /etc/ansible/facts.d; cd /etc/ansible/facts.d
      printf '[DEFAULT]\nd=1\n[Place]\nRack = b7 ; x\nlong: a\n  b\n# c\nq="x"\np=%%(d)s %%%%\nempty=\n' >ini.fact
      printf '[a]\r\nx=1\r\n' >crlf.fact; printf '{"b": [1, 2.5], "a": null}' >json.fact; echo 5 >a.number.fact; : >empty.fact
      echo '{}' | tee other.txt >.hidden.fact; echo junk >junk.fact; ln -s /nowhere gone.fact
      printf '#!/bin/sh\necho "[\\"$(id -un)\\"]"; echo noise >&2\n' >run.fact
      printf '#!/bin/sh\necho {}; exit 3\n' >fail.fact; chmod +x run.fact fail.fact
    setup: {filter: ansible_local}
    keep: [ansible_facts/ansible_local]
    differs:
      ansible_facts/ansible_local/fail: &worded Each tool says in its own words why the file cannot be used.
      ansible_facts/ansible_local/gone: *worded
      ansible_facts/ansible_local/junk: *worded
  - before: mv /etc/ansible/facts.d ~/facts; rm ~/facts/fail.fact ~/facts/gone.fact ~/facts/junk.fact
    setup: {gather_subset: ["!all", "!min", local], fact_path: ~/facts}
    keep: [ansible_facts/ansible_local]
