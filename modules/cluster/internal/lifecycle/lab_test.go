package lifecycle_test

import (
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/testing/apiserver"
	"example.com/runner/internal/testing/lab"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/lifecycle"
	"example.com/runner/modules/cluster/internal/status"
	"example.com/runner/playbooks"
	"example.com/runner/runner/playtest"
)

const patience = 2 * time.Minute

var hosts = lab.Share(1, lab.WithoutPython())

func TestMain(m *testing.M) { lab.Main(apiserver.Main(m)) }

// shipped has the built-in roles, the host as its one server, and more variables.
func shipped(t *testing.T, vars string) (p *playtest.Project, reset string) {
	t.Helper()
	p = playtest.New(t, hosts.Get(t).ClusterInventory(1, "distribution: k3s\ncluster_name: lab\n"+vars), cluster.WithSpec(append(lifecycle.Modules(), status.Modules()...)...)...)
	p.Options.BuiltInRoles = playbooks.Roles
	text, err := fs.ReadFile(playbooks.Files, "reset.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return p, string(text)
}

func run(t *testing.T, vars string) playtest.Outcome {
	t.Helper()
	p, reset := shipped(t, vars)
	return p.Run(reset)
}

const stateScript = `ip -o link | cut -d' ' -f2-6; ip -o -4 address | cut -d' ' -f7; ip rule; ip -6 rule; ip netns; tc filter show dev eth0 ingress; tc filter show dev eth0 egress
	for tool in iptables-nft iptables-legacy ip6tables-nft; do $tool -S; $tool -t nat -S; done 2>/dev/null
	pgrep -a sleep | cut -d' ' -f2-; cut -d' ' -f5 /proc/self/mountinfo | grep -v /run/user
	find /sys/fs/bpf /srv/disk /srv/volume '/srv/k3s data' /etc/cni /etc/rancher /etc/default/k3s /usr/local/bin /var/lib/kubelet \
		/etc/systemd/system /vendor-script-ran 2>/dev/null || true`

func TestResetTakesTheClusterAndSparesTheRest(t *testing.T) {
	h := hosts.Get(t).Hosts[0]
	seed, err := os.ReadFile("testdata/seed.sh")
	if err != nil {
		t.Fatal(err)
	}
	h.Run(t, string(seed))
	h.Eventually(t, patience, `[ "$(pgrep -cf '^sleep 700')" = 4 ]`)
	before := h.Run(t, stateScript)

	listed := []string{"the k3s server", "/srv/k3s data/server", "/sys/fs/bpf/cilium", "cilium_host", "iptables-legacy"}
	p, reset := shipped(t, "")
	p.Check(reset).WantOK(append(listed, "uninstall k3s")...)
	p.Run(reset).WantFailed(append(listed, "-e confirm=lab")...)
	run(t, "confirm: staging\n").WantFailed("-e confirm=lab")
	run(t, "confirm: true\n").WantFailed("-e confirm=lab")
	direct := func(args string) playtest.Outcome {
		return p.Run(playtest.Tasks("- {node_uninstall: {" + args + "}, become: true}"))
	}
	direct("distribution: k3s").WantFailed("is not confirmed")
	direct("distribution: k3s, confirm: staging").WantFailed("this inventory's cluster is lab")
	direct("distribution: kubeadm, confirm: lab").WantFailed("the host is a k3s server")
	if after := h.Run(t, stateScript); after != before {
		t.Fatalf("a run without confirmation changed the host from\n%s\nto\n%s", before, after)
	}

	run(t, "confirm: lab\napi_vip: 192.0.2.50\n").WantChanged("the mount /srv/k3s data/storage/my disk", "/etc/default/k3s")
	after := h.Run(t, stateScript) + "\n"
	for _, ours := range []string{"cil_from_netdev", "/sys/fs/bpf/cilium", "cilium_lxc", "cilium_host", "cilium_net", "lxc0123", "lxc_health", "cni0", "cni-1234", "xdpgeneric", "192.0.2.50",
		"-N CILIUM_INPUT", "OLD_CILIUM", "cilium-feeder", "KUBE-SERVICES", "CNI-DN-POD\n", "lookup 2004", "lookup 2005", "100:\t", "sleep 7001", "sleep 7002", "sleep 7003",
		"/run/cilium", "/var/lib/kubelet/", "data/server", "storage/pvc-1", "data/0123456789abcdef", "05-cilium", "cilium_bak", "/etc/rancher/k3s", "bin/k3s", "bin/kubectl", "k3s.service.env", "system/k3s.service"} {
		if !strings.Contains(before+"\n", ours) || strings.Contains(after, ours) {
			t.Errorf("%q was not seeded, or is left", ours)
		}
	}
	for theirs, count := range map[string]int{"mine, not": 3, "-j CNI-DN-PODMAN": 3, "lookup 77": 1, "0:\tfrom all lookup local": 2, "name monitor": 1, "/sys/fs/bpf/monitor": 1,
		"other_map": 1, "192.0.2.51": 1, "lxcbr0": 1, "sleep 7004": 1, "/srv/disk/precious": 1, "my disk/precious": 1, "photos/precious": 1, "/srv/volume/precious": 1, "inner/precious": 1,
		"/theirs\n": 4, "87-podman.conflist\n": 1, "bin/crictl": 1, "/etc/default/k3s": 1, "/vendor-script-ran": 0} {
		if got := strings.Count(after, theirs); got != count {
			t.Errorf("%q is there %d times, want %d", theirs, got, count)
		}
	}
	if t.Failed() {
		t.Fatalf("before:\n%s\nafter:\n%s", before, after)
	}
	h.Run(t, `mountpoint /var/lib/kubelet; mountpoint '/srv/k3s data/storage/my disk'`)
	defer h.Run(t, `umount /var/lib/kubelet; rmdir /var/lib/kubelet`)
	want := "stop the services and the pods,remove tc filters,remove BPF pins,remove links,remove chains,unmount,remove ip rules,remove k3s,done"
	if got := h.Run(t, "sed -n 's/^step //p' /run/runner-uninstall.log | paste -sd,"); got != want {
		t.Errorf("the steps were %s, want %s", got, want)
	}
	// Each run makes a fresh login.
	run(t, "confirm: lab\napi_vip: 192.0.2.51\nkube_vip: false\n").WantUnchanged()
}

func TestResetSaysWhatItCouldNotDo(t *testing.T) {
	h := hosts.Get(t).Hosts[0]

	h.Run(t, `mountpoint -q /sys/fs/bpf || mount -t bpf bpf /sys/fs/bpf; mkdir -p /sys/fs/bpf/cilium/held; mount -t bpf bpf /sys/fs/bpf/cilium/held`)
	run(t, "confirm: lab\n").WantFailed("a reboot is needed", "BPF pins /sys/fs/bpf/cilium")

	h.Run(t, `umount /sys/fs/bpf/cilium/held; touch /usr/local/bin/k3s /srv/k3s; mount --bind /srv/k3s /usr/local/bin/k3s`)
	run(t, "confirm: lab\n").WantFailed("k3s is still installed", "/usr/local/bin/k3s")

	h.Run(t, `umount /usr/local/bin/k3s; printf 'K3S_TOKEN=lab\nMINE=1\n' >/etc/systemd/system/k3s.service.env
		mv /usr/sbin/tc /usr/sbin/iptables-legacy-save /srv/`)
	defer h.Run(t, `mv /srv/tc /srv/iptables-legacy-save /usr/sbin/; rm /etc/systemd/system/k3s.service.env`)
	run(t, "confirm: lab\n").WantChanged("the host has no tc, iptables-legacy-save", "k3s.service.env, to which somebody has added")
	h.Run(t, `grep MINE /etc/systemd/system/k3s.service.env; [ ! -e /usr/local/bin/k3s ]`)
}

func TestResetTakesTheProxyTheAuthoritiesAndThePolicies(t *testing.T) {
	h := hosts.Get(t).Hosts[0]
	const trusted = `openssl crl2pkcs7 -nocrl -certfile /etc/ssl/certs/ca-certificates.crt | openssl pkcs7 -print_certs -noout | sed -n 's/^subject=CN *= *lab-//p' | sort | paste -sd' '`
	defer h.Run(t, `rm -rf /var/log/kubernetes /usr/local/share/ca-certificates/mine.crt /etc/systemd/system/k3s.service.d`)
	for distribution, files := range map[string]struct{ ours, theirs string }{
		"k3s": {"/etc/rancher/k3s/runner-egress.env /etc/systemd/system/k3s.service.d/runner-egress.conf /etc/rancher/k3s/runner-audit-policy.yaml",
			"/etc/systemd/system/k3s.service.d/mine.conf"},
		"kubeadm": {"/etc/containerd/runner-egress.env /etc/kubernetes/control-plane/runner-admission.yaml /var/lib/kubelet/runner-reconfiguring",
			"/var/log/kubernetes/audit/audit.log"},
	} {
		h.Run(t, `for file in $1 $2; do mkdir -p "${file%/*}"; touch "$file"; done
			for name in runner-ca-0123 mine; do
				openssl req -x509 -newkey ed25519 -nodes -keyout /dev/null -subj /CN=lab-$name >/usr/local/share/ca-certificates/$name.crt
			done
			update-ca-certificates`, files.ours, files.theirs)
		if got := h.Run(t, trusted); got != "mine runner-ca-0123" {
			t.Fatalf("the seeded authorities are %q", got)
		}
		p, _ := shipped(t, "")
		play := playtest.Tasks("- {node_uninstall: {distribution: " + distribution + ", confirm: lab}, become: true}")
		p.Run(play).WantChanged()
		if left := h.Try(t, `ls -d $1 /usr/local/share/ca-certificates/.runner-pending $2`, files.ours, files.theirs).Stdout; strings.TrimSpace(left) != files.theirs {
			t.Errorf("%s: want only %s left, got:\n%s", distribution, files.theirs, left)
		}
		if got := h.Run(t, trusted); got != "mine" {
			t.Errorf("%s: the host trusts %q, want only mine", distribution, got)
		}
		p.Run(play).WantUnchanged()
	}
}

func TestCertificatesThatAreDueAreWarnedOf(t *testing.T) {
	h := hosts.Get(t).Hosts[0]
	p, _ := shipped(t, "")
	play := playtest.Tasks("- {certificate_info: , become: true}")
	if got := p.Run(play).WantUnchanged().Value("summary"); got != "" {
		t.Errorf("a blank host has %q", got)
	}
	h.Run(t, `mkdir -p /etc/kubernetes/pki; cd /etc/kubernetes
		issue() { openssl req -x509 -newkey ed25519 -nodes -keyout /dev/null -subj /CN=lab -days "$1" -addext "basicConstraints=CA:$2" 2>/dev/null; }
		issue 3650 true >pki/ca.crt; issue 200 false >pki/apiserver.crt; echo spoilt >pki/spoilt.crt
		echo "    client-certificate-data: $(issue 10 false | base64 -w0)" >admin.conf`)
	defer h.Run(t, "rm -r /etc/kubernetes")
	outcome := p.Run(play).WantUnchanged("/etc/kubernetes/admin.conf expires on", "days (certificates due: 1); run rotate-certs.yaml", "spoilt.crt holds no certificate")
	if got, _ := outcome.Value("certificates").([]any); len(got) != 3 || strings.Contains(outcome.String(), "the authority") {
		t.Errorf("want three certificates and no warning of the CA, got %v:\n%s", got, outcome)
	}
}
