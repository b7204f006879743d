package prepare_test

import "testing"

// The lab has no udev, so this unit stands in for a disk and its link under /dev/disk.
const diskUnit = `[Unit]
DefaultDependencies=no
Before=local-fs-pre.target
Wants=local-fs-pre.target
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -ec 'disk=$$(losetup -f --show /var/disk.img); mkdir -p /dev/disk/by-uuid; ln -s $$disk /dev/pool; ln -s $$disk /dev/disk/by-uuid/$$(blkid -p -o value -s UUID $$disk)'
[Install]
WantedBy=local-fs.target
`

func TestBtrfsStorage(t *testing.T) {
	l := hosts.Get(t)
	h, storage := l.Hosts[1], play("node2", "btrfs_storage:")
	refused(t, h, project(t, l, "btrfs_storage: true"), storage, "is not a Btrfs file system")

	h.Write(t, "/etc/systemd/system/disk.service", diskUnit)
	h.Run(t, "truncate -s 256M /var/disk.img; mkfs.btrfs -q /var/disk.img; systemctl enable --now disk")
	p := project(t, l, "btrfs_storage: true\nbtrfs_device: /dev/pool")

	h.Run(t, "mkdir -p /var/lib/rancher /var/lib/longhorn; touch /var/lib/rancher/.precious; mount -t tmpfs other /var/lib/longhorn")
	for _, playbook := range []string{checkOnly("node2", "btrfs_storage"), storage} {
		refused(t, h, p, playbook, "/var/lib/rancher holds data", "/var/lib/longhorn is a mount of other")
	}
	h.Run(t, "rm /var/lib/rancher/.precious; umount /var/lib/longhorn")

	converge(t, h, p, storage)
	const mounts = `for name in rancher kubelet longhorn; do findmnt -n -o FSROOT -O noatime,compress=zstd:3 /var/lib/$name; done`
	want(t, h, mounts, "/data/rancher\n/data/kubelet\n/data/longhorn")

	h.Run(t, "echo kept >/var/lib/rancher/state; systemctl stop var-lib-rancher.mount")
	p.Run(storage).WantChanged("mount data/rancher")
	h.Reboot(t)
	want(t, h, mounts, "/data/rancher\n/data/kubelet\n/data/longhorn")
	want(t, h, "cat /var/lib/rancher/state", "kept")
	p.Run(storage).WantUnchanged()

	h.Run(t, "systemctl stop var-lib-rancher.mount")
	pretendMember(t, h)
	want(t, h, "cat /var/lib/rancher/state", "kept") // starting k3s has mounted it
}
