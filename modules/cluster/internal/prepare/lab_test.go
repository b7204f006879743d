package prepare_test

import (
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/prepare"
	"example.com/runner/modules/host"
	"example.com/runner/playbooks"
	"example.com/runner/runner/playtest"
)

// The first host is the one that the tests change. The second is its peer.
var hosts = lab.Share(2, lab.WithoutPython("node2"))

func TestMain(m *testing.M) { lab.Main(m) }

// project has the shipped roles, node1 as a server and node2 as an agent.
func project(t *testing.T, l *lab.Lab, vars string) *playtest.Project {
	t.Helper()
	p := playtest.New(t, l.ClusterInventory(1, vars), append(cluster.WithSpec(prepare.Modules()...), host.Modules()...)...)
	p.Options.BuiltInRoles = playbooks.Roles
	return p
}

func play(hosts, task string) string {
	return "- hosts: " + hosts + "\n  become: true\n  gather_facts: false\n  tasks:\n    - " + task + "\n"
}

func role(hosts, name string) string { return play(hosts, "import_role: {name: "+name+"}") }

func checkOnly(hosts, module string) string { return play(hosts, "{"+module+": , check_only: true}") }

// converge also proves that neither check mode nor the second run writes a file.
func converge(t *testing.T, h *lab.Host, p *playtest.Project, playbook string) playtest.Outcome {
	t.Helper()
	before := h.Fingerprint(t)
	p.Check(playbook).WantChanged()
	before.WantUnchanged(t)
	first := p.Run(playbook).WantChanged()
	after := h.Fingerprint(t)
	p.Run(playbook).WantUnchanged()
	after.WantUnchanged(t)
	return first
}

func refused(t *testing.T, h *lab.Host, p *playtest.Project, playbook string, texts ...string) {
	t.Helper()
	before := h.Fingerprint(t)
	p.Run(playbook).WantFailed(texts...)
	before.WantUnchanged(t)
}

func want(t *testing.T, h *lab.Host, script, output string) {
	t.Helper()
	if got := h.Run(t, script); got != output {
		t.Errorf("%s: %s: got %q, want %q", h.Name, script, got, output)
	}
}

func undo(t *testing.T, h *lab.Host, script string) { t.Cleanup(func() { h.Run(t, script) }) }

func TestResidueCheck(t *testing.T) {
	l := hosts.Get(t)
	h, p, check := l.Hosts[1], project(t, l, ""), play("node2", "residue_check:")
	p.Run(check).WantUnchanged()
	for _, trace := range []struct{ make, remove, named string }{
		{"mount -t bpf bpf /sys/fs/bpf; chmod 700 /sys/fs/bpf; mkdir /sys/fs/bpf/cilium", "umount /sys/fs/bpf", "/sys/fs/bpf/cilium"},
		{"mkdir -p /run/cilium/cgroupv2; mount -t cgroup2 none /run/cilium/cgroupv2", "umount /run/cilium/cgroupv2", "/run/cilium/cgroupv2"},
		{"ip link add cilium_host type veth peer name cilium_net", "ip link delete cilium_host", "cilium_host"},
	} {
		t.Run(trace.named, func(t *testing.T) {
			h.Run(t, trace.make)
			undo(t, h, trace.remove)
			refused(t, h, p, check, trace.named, "reboot the host")
			p.Run("- {hosts: node2, gather_facts: false, tasks: [residue_check: ]}").WantFailed("needs root")
			pretendMember(t, h)
			p.Run(check).WantUnchanged()
		})
	}
}

// pretendMember gives the host a stand-in for k3s: a unit of that name which only sleeps.
func pretendMember(t *testing.T, h *lab.Host) {
	t.Helper()
	h.Write(t, "/etc/systemd/system/k3s.service", "[Service]\nExecStart=/bin/sleep infinity\n")
	h.Run(t, "systemctl daemon-reload; systemctl start k3s")
	undo(t, h, "systemctl stop k3s; rm /etc/systemd/system/k3s.service; systemctl daemon-reload")
}
