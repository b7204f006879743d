package facts

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/runner"
)

// Only root may look at init's root. For others, a chroot shows in that nothing is mounted at /.
var chroot = collector{
	names: "chroot is_chroot",
	script: `part chroot
if [ -e /proc/1/root/. ]; then
	[ / -ef /proc/1/root/. ] || echo yes
else
	point=; [ -r /proc/mounts ] && while read -r device point rest && [ "$point" != / ]; do :; done </proc/mounts
	[ "$point" = / ] || echo yes
fi`,
	collect: func(r reading, facts *runner.Dict) { facts.Set("is_chroot", r.text("chroot") != "") },
}

var hostKeys = collector{
	names:   "ssh_pub_keys ssh_host_pub_keys ssh_host_key_dsa_public ssh_host_key_ecdsa_public ssh_host_key_ed25519_public ssh_host_key_rsa_public",
	minimal: true, files: "/etc/ssh/ssh_host_*_key.pub",
	collect: func(r reading, facts *runner.Dict) {
		for _, kind := range []string{"dsa", "ecdsa", "ed25519", "rsa"} {
			if words := strings.Fields(r["/etc/ssh/ssh_host_"+kind+"_key.pub"]); len(words) > 1 {
				set(facts, "ssh_host_key_"+kind+"_public", words[1], "ssh_host_key_"+kind+"_public_keytype", words[0])
			}
		}
	},
}

var load = collector{
	names: "loadavg", files: "/proc/loadavg",
	collect: func(r reading, facts *runner.Dict) {
		words, averages := strings.Fields(r["/proc/loadavg"]), &runner.Dict{}
		for i, span := range []string{"1m", "5m", "15m"}[:min(len(words), 3)] {
			average, _ := strconv.ParseFloat(words[i], 64)
			averages.Set(span, average)
		}
		facts.Set("loadavg", averages)
	},
}

var systemd = collector{
	names:  "systemd",
	script: `part systemd; if [ -d /run/systemd/system ]; then systemctl --version; fi`,
	collect: func(r reading, facts *runner.Dict) {
		if rows := r.rows("systemd"); len(rows) > 1 {
			facts.Set("systemd", value.NewDict("version", number(after(rows[0], "systemd")), "features", strings.Join(rows[1], " ")))
		}
	},
}

var containers = strings.Fields("docker podman lxc systemd-nspawn wsl openvz rkt proot pouch")

var virtual = collector{
	names: "virtual virtualization_role virtualization_type virtualization_tech_guest virtualization_tech_host",
	script: `part virtual
if [ -s /run/systemd/container ] && read -r kind </run/systemd/container; then
	case $kind in docker | podman | lxc | lxc-libvirt | systemd-nspawn | wsl | openvz | rkt | proot | pouch) echo "$kind" ;; *) echo container-other ;; esac
elif has systemd-detect-virt; then
	systemd-detect-virt
fi
if [ -e /dev/kvm ]; then echo /dev/kvm; fi`,
	collect: func(r reading, facts *runner.Dict) {
		words := strings.Fields(r["virtual"])
		kind, role, guest, host := "NA", "NA", []any{}, []any{}
		if slices.Contains(words, "/dev/kvm") {
			kind, role, host = "kvm", "host", []any{"kvm"}
		}
		if len(words) > 0 && words[0] != "none" && words[0] != "/dev/kvm" {
			renamed := map[string]string{"container-other": "container", "qemu": "kvm", "amazon": "kvm", "google": "kvm",
				"oracle": "virtualbox", "vmware": "VMware", "microsoft": "VirtualPC", "lxc-libvirt": "lxc"}
			kind, role = cmp.Or(renamed[words[0]], words[0]), "guest"
			if guest = []any{kind}; slices.Contains(containers, kind) {
				guest = append(guest, "container")
			}
		}
		set(facts, "virtualization_type", kind, "virtualization_role", role, "virtualization_tech_guest", guest, "virtualization_tech_host", host)
	},
}
