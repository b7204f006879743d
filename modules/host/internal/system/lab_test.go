package system_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/modules/host/internal/system"
	"example.com/runner/runner/playtest"
)

var hosts = lab.Share(1, lab.WithoutPython("node1"))

func TestMain(m *testing.M) { lab.Main(m) }

// bench runs single tasks on one lab host, as a user with sudo.
type bench struct {
	t       *testing.T
	host    *lab.Host
	project *playtest.Project
}

func newBench(t *testing.T, l *lab.Lab) bench {
	p := playtest.New(t, l.Inventory("ops"), system.Modules()...)
	p.Options.Become = true
	return bench{t, l.Hosts[0], p}
}

func (b bench) run(task string) playtest.Outcome {
	b.t.Helper()
	return b.project.Run(playtest.Tasks("- " + task))
}

func (b bench) check(task string) playtest.Outcome {
	b.t.Helper()
	return b.project.Check(playtest.Tasks("- " + task))
}

// converge proves that check mode predicts the change, and that the first run makes it and the second does not.
func (b bench) converge(task string, predicted ...string) playtest.Outcome {
	b.t.Helper()
	b.check(task).WantChanged(predicted...)
	first := b.run(task).WantChanged()
	b.run(task).WantUnchanged()
	return first
}

func (b bench) writesNothing(act func()) {
	b.t.Helper()
	before := b.host.Fingerprint(b.t)
	act()
	before.WantUnchanged(b.t)
}

func (b bench) want(script, output string) {
	b.t.Helper()
	if got := strings.TrimSpace(b.host.Try(b.t, script).Stdout); got != output {
		b.t.Errorf("%s: got %q, want %q", script, got, output)
	}
}

func (b bench) wantValue(o playtest.Outcome, want any, keys ...string) {
	b.t.Helper()
	if got := o.Value(keys...); got != want {
		b.t.Errorf("%v: got %#v, want %#v", keys, got, want)
	}
}

func TestSetup(t *testing.T) {
	b := newBench(t, hosts.Get(t))
	b.project.Options.Become = false
	var all playtest.Outcome
	b.writesNothing(func() { all = b.run("setup:").WantUnchanged() })
	for keys, want := range map[string]any{
		"distribution": "Debian", "os_family": "Debian", "distribution_version": b.host.Run(t, "cat /etc/debian_version"),
		"architecture": "x86_64", "userspace_bits": "64", "kernel": b.host.Run(t, "uname -r"), "hostname": "node1", "fqdn": "node1",
		"service_mgr": "systemd", "pkg_mgr": "apt", "user_id": "ops", "user_dir": "/home/ops", "env HOME": "/home/ops",
		"default_ipv4 address": b.host.Address, "default_ipv4 interface": "eth0", "eth0 ipv4 netmask": "255.255.255.0", "eth0 mtu": 1500,
		"selinux status": "disabled", "swaptotal_mb": 0, "virtualization_type": "container", "date_time tz_offset": "+0000",
		"python_version": nil, "machine_id": b.host.Run(t, "cat /etc/machine-id"),
	} {
		b.wantValue(all, want, strings.Fields("ansible_facts ansible_"+keys)...)
	}
	few := b.run("setup: {gather_subset: '!all', filter: [hostname, 'ansible_mem*']}")
	b.wantValue(few, "node1", "ansible_facts", "ansible_hostname")
	b.wantValue(few, nil, "ansible_facts", "ansible_memtotal_mb")
	b.wantValue(few, nil, "ansible_facts", "ansible_kernel")
	b.project.Run(`- hosts: all
  tasks:
    - assert: {that: [ansible_facts.memtotal_mb > 100, "(ansible_mounts | selectattr('mount', 'eq', '/var') | first).size_total > 0"]}`).WantOK()
}

// Files in a tmpfs stand in for the disks.
func TestSetupWithMoreDisksThanFitOnACommandLine(t *testing.T) {
	b := newBench(t, hosts.Get(t))
	b.host.Run(t, `mount -t tmpfs none /sys/block; cd /sys/block; mkdir .disk .disk/queue
		echo 512 | tee .disk/size .disk/removable .disk/queue/rotational .disk/queue/scheduler .disk/queue/logical_block_size >/dev/null
		seq -f "disk%0200g" 2500 | perl -lne 'symlink ".disk", $_'`)
	defer b.host.Run(t, "umount /sys/block")
	b.project.Run("- hosts: all\n  tasks: [assert: {that: [ansible_devices | length == 2500, ansible_distribution == 'Debian']}]").WantOK()
}

func TestSystemd(t *testing.T) {
	b := newBench(t, hosts.Get(t))
	b.check("systemd: {name: demo, state: started}").WantOK("deferred")
	b.run("service: {name: demo, state: stopped}").WantFailed("Could not find the requested service demo")

	b.host.Write(t, "/etc/systemd/system/demo.service",
		"[Service]\nExecStart=/bin/sleep infinity\nExecReload=/bin/touch /run/reloaded\n[Install]\nWantedBy=multi-user.target\nAlias=other.service\n")
	const start, pid = "systemd: {name: demo, state: started, enabled: true, daemon_reload: true}", "systemctl show -p MainPID --value demo"
	b.writesNothing(func() { b.check(start).WantChanged("-disabled", "+enabled") })
	b.converge(start)
	b.want("systemctl is-active demo; systemctl is-enabled demo", "active\nenabled")
	first := b.host.Run(t, pid)
	b.wantValue(b.run("service: {name: other, state: started, enabled: true}").WantUnchanged(), first, "status", "MainPID")

	b.run("service: {name: demo, state: reloaded}").WantChanged()
	b.want("ls /run/reloaded; "+pid, "/run/reloaded\n"+first)
	if got := b.run("ansible.builtin.systemd_service: {name: other, state: restarted}").WantChanged().Last().Changes[0].Disrupts; got != "restart demo" {
		t.Errorf("disrupts %q", got)
	}
	if b.host.Run(t, pid) == first {
		t.Error("the restart kept the process")
	}

	b.converge("systemd: {name: demo, state: stopped, enabled: false}")
	b.want("systemctl is-active demo || systemctl is-enabled demo", "inactive\ndisabled")
	b.host.Run(t, "mv /etc/systemd/system/demo.service /usr/lib/systemd/system; systemctl daemon-reload")
	b.converge("systemd: {name: demo, masked: true}")
	b.run("systemd: {name: demo, state: started}").WantFailed("demo is masked")
	b.converge("systemd: {name: demo, masked: false, enabled: true, state: started}")

	b.host.Write(t, "/etc/systemd/system/broken.service", "[Service]\nType=oneshot\nExecStart=/bin/sh -c 'echo no such luck; sleep 0.5; exit 3'\n")
	b.run("systemd: {name: broken, state: started}").WantFailed("no such luck")
	b.host.Run(t, "systemctl reset-failed")

	b.host.Write(t, "/etc/systemd/user/mine.service", "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=default.target\n")
	b.converge("systemd: {name: mine, scope: global, enabled: true}")
	b.host.Run(t, "test -L /etc/systemd/user/default.target.wants/mine.service; systemctl --global disable mine")
	b.project.Options.Become = false
	b.host.Run(t, "loginctl enable-linger ops; systemctl start user@$(id -u ops)")
	b.converge("systemd: {name: mine, scope: user, state: started, daemon_reload: true}")
	b.want("pgrep -u ops -c -x sleep", "1")
}

func TestApt(t *testing.T) {
	b := newBench(t, hosts.Get(t))
	const status = "dpkg-query -W -f '${db:Status-Status}' "
	b.writesNothing(func() {
		b.check("apt: {name: hello, update_cache: true}").WantChanged("install hello")
		b.check("apt: {name: no-such-package}").WantOK("deferred")
		b.run("apt: {name: no-such-package}").WantFailed("Unable to locate package no-such-package")
	})
	b.wantValue(b.converge("apt: {name: hello, update_cache: true}"), true, "cache_updated")
	b.want(status+"hello", "installed")
	b.writesNothing(func() {
		b.check("package: {name: [hello, cron]}").WantChanged("+cron 3.0")
		b.wantValue(b.run("apt: {cache_valid_time: 3600}").WantUnchanged(), false, "cache_updated")
		b.run("apt: {name: [hello=2*, hello>=2, awk]}").WantUnchanged()
		b.run("apt: {name: hello, state: latest}").WantUnchanged()
		b.run("apt: {name: hello>=99}").WantFailed("does not satisfy hello>=99")
		b.run("apt: {name: [hell., no-such-package], state: absent}").WantUnchanged()
		b.run("dnf: {name: hello}").WantFailed("managed by apt, not dnf")
	})
	b.run("apt: {update_cache: true}").WantUnchanged()
	b.run("apt: {name: hello, state: latest, update_cache: true}").WantUnchanged()

	b.host.Run(t, `mkdir -p /tmp/old/DEBIAN /tmp/old/etc; echo x >/tmp/old/etc/hello.conf; cd /tmp/old/DEBIAN; echo /etc/hello.conf >conffiles
		printf 'Package: hello\nVersion: 1.0\nArchitecture: amd64\nMaintainer: test\nDescription: old\n' >control; dpkg-deb -b /tmp/old /tmp/old.deb`)
	b.converge("apt: {deb: /tmp/old.deb, allow_downgrade: true}", "+hello 1.0")
	b.converge("apt: {upgrade: yes}", "-hello 1.0")
	b.converge("package: {name: hello, state: absent}", "-hello 2.")
	b.want(status+"hello", "config-files")
	b.converge("apt: {name: hello, state: absent, purge: true}")
	b.want("ls /etc/hello.conf", "")

	b.host.Run(t, "apt-get install -y -qq --mark-auto tree; touch /var/cache/apt/archives/gone_1_all.deb")
	b.converge("apt: {autoremove: true}", "-tree")
	b.converge("apt: {autoclean: true}", "-gone")
	b.host.Run(t, "touch /var/cache/apt/archives/gone_1_all.deb")
	b.converge("apt: {clean: true}", "gone_1_all.deb")
}

func TestAptInstallsFromAURL(t *testing.T) {
	l := hosts.Get(t)
	b := newBench(t, l)
	b.host.Run(t, `mkdir -p /tmp/served/DEBIAN; cd /tmp/served/DEBIAN
		printf '#!/bin/sh\necho ran >>/run/served\n' >postinst; chmod +x postinst
		printf 'Package: served\nVersion: 1\nArchitecture: all\nMaintainer: test\nDescription: test\n' >control; dpkg-deb -b /tmp/served`)
	file, pages := b.host.Read(t, "/tmp/served.deb"), http.NewServeMux()
	pages.HandleFunc("/latest", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, file) })
	web := l.Serve(t, pages)
	b.run("apt: {deb: '" + web + "/none'}").WantFailed("404")
	b.run("apt: {deb: '" + web + "/latest', policy_rc_d: 101}").WantChanged()
	b.run("package: {deb: '" + web + "/latest'}").WantUnchanged()
	b.want("cat /run/served; ls -d /var/tmp/runner.*", "ran")
}

func TestThePolicyOfAKilledAptIsPutBack(t *testing.T) {
	b := newBench(t, hosts.Get(t))
	b.host.Run(t, `printf '#!/bin/sh\nexit 7\n' >/usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d; apt-get update -qq
		echo 'DPkg::Post-Invoke {"kill -s KILL 0";};' >/etc/apt/apt.conf.d/kill`)
	const task = "apt: {name: jq, policy_rc_d: 101}"
	b.run(task).WantFailed()
	b.want("rm /etc/apt/apt.conf.d/kill; test -L /usr/sbin/policy-rc.d; /usr/sbin/policy-rc.d jq start || echo $?", "7")
	b.converge(task, "put back the host's own policy-rc.d")
	b.want("grep -H exit /usr/sbin/policy-rc.d*; rm /usr/sbin/policy-rc.d", "/usr/sbin/policy-rc.d:exit 7")
}

func TestSysctl(t *testing.T) {
	b := newBench(t, hosts.Get(t))
	b.host.Write(t, "/etc/sysctl.conf", "# net.ipv4.ip_forward = 1\nnet.ipv4.ip_forward = 0\n")
	b.host.Run(t, "sysctl -qp")
	const forward = "ansible.posix.sysctl: {name: net.ipv4.ip_forward, value: true}"
	b.writesNothing(func() {
		b.check(forward).WantChanged()
		b.run("sysctl: {name: net.ipv4.ip_default_ttl, value: 999}").WantFailed("Invalid argument")
		b.check("sysctl: {name: net.no.such, value: 1}").WantOK("deferred")
		b.run("sysctl: {name: net.no.such, value: 1}").WantFailed("has no parameter net.no.such")
	})
	b.converge(forward)
	b.want("cat /etc/sysctl.conf /proc/sys/net/ipv4/ip_forward", "# net.ipv4.ip_forward = 1\nnet.ipv4.ip_forward=1\n1")
	b.host.Run(t, "sysctl -qw net.ipv4.ip_forward=0")
	b.converge(forward, "set net.ipv4.ip_forward to 1")
	b.converge("sysctl: {name: net.ipv4.ip_local_port_range, value: 20000 60000, sysctl_file: /etc/sysctl.d/ports.conf}")
	b.converge("sysctl: {name: net.no.such, value: 1, ignoreerrors: true, sysctl_file: /etc/sysctl.d/ports.conf}")
	b.converge("sysctl: {name: net.ipv4.ip_forward, state: absent}")
	b.want("cat /etc/sysctl.conf /proc/sys/net/ipv4/ip_forward", "# net.ipv4.ip_forward = 1\n1")
}

// The lab's kernel has only built-in modules, so loading and unloading are left to TestModprobeDecisions.
func TestModprobe(t *testing.T) {
	b := newBench(t, hosts.Get(t))
	b.writesNothing(func() {
		b.run("community.general.modprobe: {name: br-netfilter}").WantUnchanged()
		b.run("modprobe: {name: no_such, persistent: present}").WantFailed("has no module no_such")
		b.run("modprobe: {name: no_such, state: absent}").WantUnchanged()
		b.run("modprobe: {name: overlay, state: absent}").WantFailed("built into the kernel")
	})
	b.converge("modprobe: {name: overlay, params: index=on, persistent: present}")
	b.want("cat /etc/modules-load.d/overlay.conf /etc/modprobe.d/overlay.conf", "overlay\noptions overlay index=on")
	b.host.Write(t, "/etc/modules-load.d/k8s.conf", "br_netfilter\n")
	b.run("modprobe: {name: br-netfilter, persistent: present}").WantUnchanged()
	b.converge("modprobe: {name: br-netfilter, persistent: absent}", "+#br_netfilter")
}

func TestMount(t *testing.T) {
	b := newBench(t, hosts.Get(t))
	b.host.Write(t, "/etc/fstab", "# mine\n")
	const scratch = "ansible.posix.mount: {path: /mnt/a b, src: tmpfs, fstype: tmpfs, opts: size=4m, state: mounted}"
	b.writesNothing(func() { b.check(scratch).WantChanged() })
	b.converge(scratch)
	b.want("cat /etc/fstab; findmnt -no SIZE '/mnt/a b' | tr -d ' '", "# mine\ntmpfs /mnt/a\\040b tmpfs size=4m 0 0\n4M")
	b.converge(strings.Replace(scratch, "4m", "8m", 1), "remount")
	b.want("findmnt -no SIZE '/mnt/a b'", "8M")
	b.writesNothing(func() {
		b.run("mount: {path: /mnt/a b, src: /etc, fstype: none, opts: bind, state: mounted}").WantFailed("tmpfs is mounted on /mnt/a b, not /etc")
		b.run("mount: {path: /opt, src: /dev/no-such, fstype: ext4, state: mounted}").WantFailed("/dev/no-such")
	})
	b.converge("mount: {path: /mnt/a b, state: unmounted}")
	b.run("mount: {path: /mnt/a b, state: remounted}").WantChanged()
	b.want("findmnt -no SIZE '/mnt/a b'", "8M")
	b.converge("mount: {path: /mnt/a b, state: absent}")
	b.want("cat /etc/fstab; ls /mnt", "# mine")

	b.converge("mount: {path: /mnt/etc, src: /etc/apt, fstype: none, opts: bind, state: ephemeral}")
	b.host.Run(t, "test -f /mnt/etc/sources.list; umount /mnt/etc; truncate -s 128M /var/disk.img; mkfs.btrfs -q /var/disk.img")
	b.converge("mount: {path: /mnt/disk, src: /var/disk.img, fstype: btrfs, opts: loop, boot: false, backup: true, state: mounted}")
	b.want("cat /etc/fstab.*~; tail -n 1 /etc/fstab", "# mine\n/var/disk.img /mnt/disk btrfs loop,noauto 0 0")
}

func TestReboot(t *testing.T) {
	b := newBench(t, hosts.Get(t))
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	boot := b.host.Run(t, bootID)
	b.check("reboot:").WantChanged()
	b.run("reboot: {reboot_command: 'true', reboot_timeout: 2}").WantFailed("waiting for the host to boot")
	b.run("{reboot: , become: false}").WantFailed("refused to reboot")
	b.want(bootID, boot)

	b.wantValue(b.run("reboot: {test_command: 'systemctl is-active multi-user.target'}").WantChanged(), true, "rebooted")
	if b.host.Run(t, bootID) == boot {
		t.Error("the host has the same boot")
	}
}

// Check mode only, so that a broken refusal fails the test and does not reboot this machine.
func TestRebootRefusesALocalConnection(t *testing.T) {
	playtest.Local(t, system.Modules()...).Check(playtest.Tasks("- reboot: {reboot_command: 'true'}")).WantFailed("local connection")
}
