package prepare

import (
	"errors"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	argdecode "example.com/runner/internal/args"
	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/kernel"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/modules/internal/units"
)

// fixture is a host that needs nothing, until a test says otherwise.
func fixture(manager packages.Manager) host {
	h := host{
		says: batch.Answers{"controller": {"memory"}, "synchronized": {"yes"}, "hostname": {"old"}}, files: files{}, units: map[string]units.State{},
		packages: packages.Database{Manager: manager}, parameters: prepareArgs{}.kernelParameters(),
		modules: map[string]kernel.ModuleState{"overlay": kernel.BuiltIn, "br_netfilter": kernel.Loaded, "iscsi_tcp": kernel.Loadable},
	}
	d, _ := prepareArgs{}.decide(h)
	for _, change := range d.Changes {
		h.put(change.Path, change.After)
	}
	return h
}

func (h host) put(path, text string) {
	h.files[path] = hostfs.Info{Path: path, Kind: hostfs.Regular, Perm: 0o644, Content: text, HasContent: true, Digest: hostfs.SHA256.Sum(text)}
}

func (h host) start(unit string) {
	h.units[unit] = units.State{LoadState: "loaded", ActiveState: "active", UnitFileState: "enabled"}
}

func (d *draft) String() string {
	var lines []string
	for _, change := range d.Changes {
		lines = append(lines, change.Summary)
	}
	for _, warning := range d.warnings {
		lines = append(lines, "warn: "+warning[:min(len(warning), 25)])
	}
	if err := d.Err; err != nil {
		return "refuse: " + err.Error()[:25]
	}
	return strings.Join(lines, "; ")
}

func TestPrepareDecisions(t *testing.T) {
	const firmware, old, line = "/boot/firmware/cmdline.txt", "/boot/cmdline.txt", "root=/dev/sda2 rootwait"
	const enabled, pending = line + " cgroup_memory=1 cgroup_enable=memory", "warn: the memory cgroup is off "
	type tweak = func(h host)
	say := func(text string) tweak {
		return func(h host) {
			said := batch.Answers{}
			said.Read(text)
			for key, values := range said {
				h.says[key] = values
			}
		}
	}
	put := func(path, text string) tweak { return func(h host) { h.put(path, text) } }
	start := func(unit string) tweak { return func(h host) { h.start(unit) } }
	noMemory := say("controller cpu")
	for name, c := range map[string]struct {
		manager packages.Manager
		args    prepareArgs
		host    []tweak
		want    string
	}{
		"nothing to do":           {packages.Apt, prepareArgs{PrepareSpec: cluster.PrepareSpec{TimeSync: true, SwapOff: true}}, []tweak{put(firmware, line)}, ""},
		"Pi":                      {packages.Apt, prepareArgs{}, []tweak{noMemory, put(firmware, line), put(old, "This file has moved.")}, "write " + firmware + "; " + pending},
		"Pi, old path only":       {packages.Apt, prepareArgs{}, []tweak{noMemory, put(old, line)}, "write " + old + "; " + pending},
		"Pi, before the reboot":   {packages.Apt, prepareArgs{}, []tweak{noMemory, put(firmware, enabled)}, pending},
		"Pi, reboot did not help": {packages.Apt, prepareArgs{}, []tweak{noMemory, put(firmware, enabled), say("booted-with " + enableMemory)}, "refuse: the memory cgroup is off "},
		"no memory cgroup, no Pi": {packages.Apt, prepareArgs{}, []tweak{noMemory}, "refuse: the memory cgroup is off,"},
		"swap": {packages.Apt, prepareArgs{PrepareSpec: cluster.PrepareSpec{SwapOff: true}}, []tweak{put(fstabFile, "/s none swap sw\n"), start("dphys-swapfile"), say("swap /s\nswap-used 5\nmemory-available 9")},
			"write /etc/fstab; disable dphys-swapfile; mask swap.target; turn swap off"},
		"swap is kept":           {packages.Apt, prepareArgs{}, []tweak{put(fstabFile, "/s none swap sw\n"), say("swap /s")}, ""},
		"swap would not fit":     {packages.Apt, prepareArgs{PrepareSpec: cluster.PrepareSpec{SwapOff: true}}, []tweak{say("swap /a\nswap /b\nswap-used 2048\nswap-used 1024\nmemory-available 2048")}, "refuse: 3 MiB are in swap and onl"},
		"clock adrift":           {packages.Dnf, prepareArgs{PrepareSpec: cluster.PrepareSpec{TimeSync: true}}, []tweak{say("synchronized no")}, "start chrony, or else systemd-timesyncd"},
		"clock being set by ntp": {packages.Apt, prepareArgs{PrepareSpec: cluster.PrepareSpec{TimeSync: true}}, []tweak{say("synchronized no"), start("ntpsec")}, "warn: the clock is not synchron"},
		"full name is kept":      {packages.Apt, prepareArgs{PrepareSpec: cluster.PrepareSpec{Hostname: "n1"}}, []tweak{say("hostname N1.lab.example"), put(hostnameFile, "N1.lab.example\n"), put(hostsFile, "192.0.2.1 n1\n")}, ""},
		"rename under cloud-init": {packages.Apt, prepareArgs{PrepareSpec: cluster.PrepareSpec{Hostname: "n1"}}, []tweak{say("cloud-init yes"), put(hostnameFile, "n10\n")},
			"write /etc/hostname; write " + cloudInitFile + "; write /etc/hosts; rename the host to n1"},
		"RHEL locale":            {packages.Dnf, prepareArgs{PrepareSpec: cluster.PrepareSpec{Locale: "de_DE.UTF-8"}}, nil, "install glibc-langpack-de; look for the locale de_DE.UTF-8; write /etc/locale.conf"},
		"RHEL locale is there":   {packages.Dnf, prepareArgs{PrepareSpec: cluster.PrepareSpec{Locale: "de_DE.UTF-8"}}, []tweak{say("locale de_DE.utf8"), put(localeConfFile, "LANG=\"de_DE.utf8\"\n")}, ""},
		"Ubuntu without locales": {packages.Apt, prepareArgs{PrepareSpec: cluster.PrepareSpec{Locale: "de_DE.UTF-8"}}, nil, "install locales; generate the locale de_DE.UTF-8; write /etc/default/locale"},
		"RHEL with SELinux": {packages.Dnf, prepareArgs{Distribution: "kubeadm"}, []tweak{say("selinux 1"), start(networkManager), start("firewalld")},
			"write " + networkManagerFile + "; reload NetworkManager; install container-selinux; warn: SELinux is enforcing, and; warn: firewalld is active and r"},
		"RHEL in a cloud":      {packages.Dnf, prepareArgs{Distribution: "rke2"}, []tweak{start(cloudSetup)}, "refuse: nm-cloud-setup is enabled"},
		"networkd with Cilium": {packages.Apt, prepareArgs{CNI: "cilium"}, []tweak{start(networkd)}, "write " + networkdFile},
		"RHEL for Longhorn": {packages.Dnf, prepareArgs{PrepareSpec: cluster.PrepareSpec{Longhorn: true}}, []tweak{start(multipathd), say("longhorn-on btrfs")},
			"load the kernel module iscsi_tcp; write " + modulesFile + "; install iscsi-initiator-utils, nfs-utils, cryptsetup, device-mapper; start iscsid; enable iscsid; write " +
				multipathFile + "; reload multipathd; warn: /var/lib/longhorn is on B"},
		"IPv6 keeps its advertised route": {packages.Apt, prepareArgs{Ranges: cluster.Ranges{ClusterCIDR: []string{"10.42.0.0/16", "fd00::/56"}}},
			[]tweak{say("accept_ra eth0.5 1\naccept_ra eth1 0"), func(h host) { h.parameters["net.ipv6.conf.all.forwarding"] = "0" }},
			"set net/ipv6/conf/eth0.5/accept_ra to 2; set net.ipv6.conf.all.forwarding to 1; write " + sysctlFile},
		"unknown parameter": {packages.Apt, prepareArgs{PrepareSpec: cluster.PrepareSpec{Sysctls: map[string]kernel.Value{"vm.nope": "1"}}}, nil, "refuse: the kernel has no paramet"},
		"parameter that a module brings": {packages.Apt, prepareArgs{},
			[]tweak{func(h host) {
				h.modules["br_netfilter"] = kernel.Loadable
				delete(h.parameters, "net.bridge.bridge-nf-call-iptables")
			}},
			"load the kernel module br_netfilter; set net.bridge.bridge-nf-call-iptables to 1"},
	} {
		h := fixture(c.manager)
		for _, tweak := range c.host {
			tweak(h)
		}
		d, reboot := c.args.decide(h)
		if got := d.String(); got != c.want || reboot != strings.HasSuffix(c.want, pending) {
			t.Errorf("%s: reboot %v\n got %s\nwant %s", name, reboot, got, c.want)
		}
	}
}

func TestHostsWith(t *testing.T) {
	for _, c := range []struct{ text, domain, want string }{
		{"127.0.0.1 localhost", "", "127.0.0.1 localhost\n127.0.1.1 n1\n"},
		{"192.0.2.1 other N1\n", "lab.example", "192.0.2.1 other N1\n"},
		{"192.0.2.1 n10 # n1\n#192.0.2.2 n1\n", "", "192.0.2.1 n10 # n1\n#192.0.2.2 n1\n127.0.1.1 n1\n"},
		{"127.0.1.1\told.example old\n::1 ip6\n", "", "127.0.1.1 n1\n::1 ip6\n"},
		{"127.0.1.1 old registry\n", "", "127.0.1.1 old registry\n127.0.1.1 n1\n"},
		{"127.0.1.1 n1\n", "lab.example", "127.0.1.1 n1.lab.example n1\n"},
		{"127.0.1.1 n1.before.example n1\n", "lab.example", "127.0.1.1 n1.lab.example n1\n"},
	} {
		got := hostsWith(c.text, "n1", c.domain, "old")
		if got != c.want || hostsWith(got, "n1", c.domain, "n1") != got {
			t.Errorf("%q: got %q, want %q", c.text, got, c.want)
		}
	}
}

func TestLocaleEntries(t *testing.T) {
	const supported = "de_DE.UTF-8 UTF-8\nde_DE ISO-8859-1\nde_DE@euro ISO-8859-15\nen_IN UTF-8\nsr_RS UTF-8\nsr_RS@latin UTF-8\n"
	for locale, want := range map[string]string{
		"de_DE.utf8": "de_DE.UTF-8 UTF-8", "de_DE.UTF-8": "de_DE.UTF-8 UTF-8", "de_DE": "de_DE ISO-8859-1", "de_DE.iso885915@euro": "de_DE@euro ISO-8859-15",
		"en_IN.UTF-8": "en_IN UTF-8", "sr_RS.UTF-8@latin": "sr_RS@latin UTF-8", "de_AT.UTF-8": "",
	} {
		if got := supportedEntry(supported, locale); got != want {
			t.Errorf("%s: got %q, want %q", locale, got, want)
		}
	}
	if got := withLocale("# en_IN UTF-8\n# sr_RS UTF-8\n", "en_IN UTF-8"); got != "en_IN UTF-8\n# sr_RS UTF-8\n" {
		t.Errorf("got %q", got)
	}
}

func TestAnyCommandLineGetsTheOptionOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	options := []string{"rootwait", "console=tty1", "cgroup_enable=cpuset", enableMemory, "cgroup_disable=memory", "cgroup_memory=1"}
	for range 300 {
		words := []string{"root=/dev/sda2"}
		for _, i := range random.Perm(len(options))[:random.IntN(len(options))] {
			words = append(words, options[i])
		}
		rest := []string{"", "\n", "\r\n", "\nsecond line\n", " -- single\n"}[random.IntN(5)]
		text := strings.Join(words, " ") + rest
		got := withMemoryCgroup(text)
		first, sameRest := strings.CutSuffix(got, rest)
		kept := slices.DeleteFunc(words, func(word string) bool { return word == "cgroup_disable=memory" })
		if !sameRest || strings.ContainsAny(first, "\r\n") || strings.Count(first, enableMemory) != 1 || strings.Contains(got, "disable") ||
			!strings.HasPrefix(first, strings.Join(kept, " ")) || withMemoryCgroup(got) != got {
			t.Fatalf("%q became %q", text, got)
		}
	}
}

func TestBadArguments(t *testing.T) {
	firewall := func(f firewallArgs) prepareArgs {
		f.Firewall, f.FirewallUndoAfter = ufw, 60e9
		return prepareArgs{Distribution: "k3s", firewallArgs: f}
	}
	btrfs := func(subvolumes map[string]string) btrfsArgs {
		return btrfsArgs{BtrfsSpec: cluster.BtrfsSpec{Options: "noatime", Subvolumes: subvolumes}}
	}
	if err := errors.Join(firewall(firewallArgs{FirewallSpec: cluster.FirewallSpec{FirewallPorts: []string{"80/tcp", "5:9/udp"}}}).Validate(), btrfs(nil).Validate()); err != nil {
		t.Fatal(err)
	}
	if err := argdecode.Into(value.NewDict("distribution", "k8s"), &prepareArgs{}); err == nil || !strings.Contains(err.Error(), "k8s") {
		t.Errorf("an unknown distribution gave %v", err)
	}
	for _, a := range []interface{ Validate() error }{
		prepareArgs{PrepareSpec: cluster.PrepareSpec{Hostname: "a b"}}, prepareArgs{PrepareSpec: cluster.PrepareSpec{Hostname: "n1\n"}}, prepareArgs{PrepareSpec: cluster.PrepareSpec{Domain: "-x"}}, prepareArgs{PrepareSpec: cluster.PrepareSpec{Timezone: "../../etc/shadow"}},
		prepareArgs{PrepareSpec: cluster.PrepareSpec{Locale: "de_DE.UTF-8; id"}}, prepareArgs{PrepareSpec: cluster.PrepareSpec{DockerSocket: true}}, prepareArgs{PrepareSpec: cluster.PrepareSpec{Modules: []string{"-r"}}},
		firewall(firewallArgs{FirewallSpec: cluster.FirewallSpec{FirewallPorts: []string{"80"}}}), firewall(firewallArgs{FirewallSpec: cluster.FirewallSpec{FirewallPorts: []string{"70000/tcp"}}}),
		firewall(firewallArgs{FirewallSpec: cluster.FirewallSpec{FirewallNodeSources: []string{"lan"}}}),
		btrfs(map[string]string{"../x": "/x"}), btrfs(map[string]string{"a": "x"}), btrfs(map[string]string{"a": "/x", "b": "/x/y"}),
		btrfs(map[string]string{"a": "/x/y", "b": "/x"}), btrfsArgs{BtrfsSpec: cluster.BtrfsSpec{Options: "ro\nWhat=x"}}, btrfsArgs{BtrfsSpec: cluster.BtrfsSpec{Options: "subvolid=5"}},
	} {
		if a.Validate() == nil {
			t.Errorf("accepted %+v", a)
		}
	}
}

func TestUFWRulesOfADualStackServer(t *testing.T) {
	a := prepareArgs{Distribution: "rke2", CNI: "cilium", firewallArgs: firewallArgs{Server: true}, Ranges: cluster.Ranges{ClusterCIDR: []string{"fd00::/56"}}}
	server, agent := netip.MustParsePrefix("2001:db8::1/128"), netip.MustParsePrefix("192.0.2.21/32")
	p, err := a.policy([]netip.Prefix{server}, []netip.Prefix{server, agent}, 22)
	want := []string{"limit 22/tcp", "allow 6443/tcp", "allow 9345/tcp",
		"allow from 2001:db8::1 to any port 2379:2380,2381,4240,10250 proto tcp", "allow from 2001:db8::1 to any port 8472 proto udp",
		"allow from 192.0.2.21 to any port 4240,10250 proto tcp", "allow from 192.0.2.21 to any port 8472 proto udp",
		"allow from fd00::/56", "allow from 10.43.0.0/16", "route allow from fd00::/56", "route allow to fd00::/56"}
	if got := ufwRules(p); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v:\n%s", err, strings.Join(got, "\n"))
	}
}

func TestResidueIsAllowedOnlyOnANode(t *testing.T) {
	for in, allowed := range map[cluster.Installation]bool{
		{Distribution: "rke2", Binary: "/usr/bin/rke2"}:                     true,
		{Distribution: "kubeadm", Role: cluster.Agent}:                      true,
		{Distribution: "kubeadm", Binary: "/usr/bin/kubelet", Active: true}: false,
	} {
		if err := judgeResidue([]string{"pins"}, cluster.Installations{in}); (err == nil) != allowed {
			t.Errorf("%+v: got %v", in, err)
		}
	}
}

func TestBtrfsRefusals(t *testing.T) {
	a, v := btrfsArgs{BtrfsSpec: cluster.BtrfsSpec{Subvolumes: map[string]string{"data/x": "/srv/x"}, Options: "noatime"}}, volume{"data/x", "/srv/x"}
	for want, tweak := range map[string]func(host){
		"already has an entry":      func(h host) { h.put(fstabFile, "UUID=1 /srv/x/ btrfs\n") },
		"was not written by runner": func(h host) { h.put(v.unitFile(), "[Mount]\n") },
		"is a link":                 func(h host) { h.files[v.where] = hostfs.Info{Kind: hostfs.Symlink} },
		"is a mount of /dev/a":      func(h host) { h.says.Read("mounted:/srv/x /dev/a rw,subvol=/data/xy U") },
		"is a mount of /dev/b":      func(h host) { h.says.Read("mounted:/srv/x /dev/b rw,subvol=/data/x OTHER") },
		"no btrfs command":          func(h host) { delete(h.says, "tools") },
	} {
		h := host{says: batch.Answers{"device": {"/dev/a"}, "type": {"btrfs"}, "uuid": {"U"}, "tools": {"yes"}}, files: files{}}
		tweak(h)
		if err := a.decide(h).Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
