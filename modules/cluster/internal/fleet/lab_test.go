package fleet_test

import (
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/fleet"
	"example.com/runner/runner/playtest"
)

var hosts = lab.Share(3)

func TestMain(m *testing.M) { lab.Main(m) }

const (
	portsPlay = "- {hosts: 'servers:agents', become: true, gather_facts: false, tasks: [{port_check: , run_once: true}]}\n"
	fleetPlay = `- hosts: servers:agents
  gather_facts: false
  tasks: [{fleet_check: {hosts: "{{ ansible_play_hosts_all }}"}, run_once: true}]
`
)

func project(t *testing.T, inventory string) *playtest.Project {
	return playtest.New(t, inventory, cluster.WithSpec(fleet.Modules()...)...)
}

// alter changes a host until the test ends.
func alter(t *testing.T, h *lab.Host, change, undo string, args ...string) {
	t.Helper()
	t.Cleanup(func() { h.Run(t, undo, args...) })
	h.Run(t, change, args...)
}

func configureSSH(t *testing.T, h *lab.Host, line string) {
	t.Helper()
	const await = `; for i in $(seq 100); do grep -q ':0016 00000000:0000 0A' /proc/net/tcp && break; sleep 0.1; done`
	alter(t, h, `echo "$1" >/etc/ssh/sshd_config.d/00-test.conf; systemctl restart ssh`+await, `rm /etc/ssh/sshd_config.d/00-test.conf; systemctl restart ssh`+await, line)
}

func wantCounts(t *testing.T, o playtest.Outcome, open, blocked, unchecked int) {
	t.Helper()
	count := func(key string) int { pairs, _ := o.Value(key).([]any); return len(pairs) }
	if got := []any{o.Value("open"), count("blocked"), count("unchecked")}; !slices.Equal(got, []any{open, blocked, unchecked}) {
		t.Errorf("open, blocked and unchecked are %v, want %d, %d and %d:\n%s", got, open, blocked, unchecked, o)
	}
}

func TestASoundFleetPassesWithoutAWord(t *testing.T) {
	l := hosts.Get(t)
	p := project(t, l.ClusterInventory(1, "distribution: k3s\n"))
	if log := p.Run(fleetPlay).WantUnchanged().String(); strings.Contains(log, "warn") {
		t.Errorf("want no warning:\n%s", log)
	}
}

func TestAllFindingsComeAtOnceWhateverTheLimit(t *testing.T) {
	l := hosts.Get(t)
	alter(t, l.Hosts[2], `echo "$1" >/run/clone; mount --bind /run/clone /etc/machine-id`, `umount /etc/machine-id`, l.Hosts[1].Run(t, "cat /etc/machine-id"))
	// The lab's hosts share one clock, so this one lies about it.
	alter(t, l.Hosts[1], `printf '#!/bin/sh\nexec /bin/date -d "+10 minutes" "$@"\n' >/usr/local/bin/date; chmod +x /usr/local/bin/date`, `rm /usr/local/bin/date`)
	alter(t, l.Hosts[1], `ip route add 10.43.8.0/24 via "$1"`, `ip route del 10.43.8.0/24`, l.Address)
	p := project(t, l.ClusterInventory(1, "distribution: k3s\napi_vip: "+l.Hosts[0].Address+"\n")+
		"        gone: {ansible_host: 127.0.0.1, ansible_port: 1, node_name: NODE2}\n")
	p.Options.Limit = "node2"
	before := l.Fingerprint(t)
	o := p.Run(fleetPlay).WantFailed("node2 and node3 have the same machine id", "node2 and gone have the same node name", "gone is unchecked",
		"the clock of node2 is", "node2: the service range 10.43.0.0/16 overlaps the host's network 10.43.8.0/24", "is the address of node1 itself")
	if len(o.Last().Errors) != 5 || o.ExitStatus != 2 {
		t.Errorf("want five refusals and exit status 2, got %d:\n%s", o.ExitStatus, o)
	}
	before.WantUnchanged(t)
}

const twoServers = "distribution: k3s\ncni: builtin\nport_check_timeout: 3\n" // 14 probes

func TestOpenPortsPassAndAreFreeAfterwards(t *testing.T) {
	l := hosts.Get(t)
	before := l.Fingerprint(t)
	wantCounts(t, project(t, l.ClusterInventory(2, twoServers)).Run(portsPlay).WantUnchanged(), 14, 0, 0)
	for _, h := range l.Hosts {
		if left := h.Run(t, "ss -Hltn 'sport != :22'"); left != "" {
			t.Errorf("%s still listens:\n%s", h.Name, left)
		}
	}
	before.WantUnchanged(t)
}

func TestEveryKindOfFirewallRuleIsFound(t *testing.T) {
	l := hosts.Get(t)
	node1, node2, node3 := l.Hosts[0], l.Hosts[1], l.Hosts[2]
	alter(t, node1, `iptables -A INPUT -p tcp --dport 6443 -s "$1" -j DROP
		iptables -A INPUT -p tcp --dport 2379 -j REJECT
		iptables -A INPUT -p tcp --dport 2380 -j REJECT --reject-with tcp-reset`, "iptables -F", node3.Address)
	alter(t, node2, `iptables -A INPUT -p tcp --dport 2380 -j REJECT --reject-with icmp-host-prohibited
		iptables -A OUTPUT -p tcp --dport 10250 -d "$1" -j REJECT`, "iptables -F", node3.Address)
	before := l.Fingerprint(t)
	o := project(t, l.ClusterInventory(2, twoServers)).Run(portsPlay).WantFailed(
		"node3 cannot reach node1 at "+node1.Address+":6443 (Kubernetes API): the connection timed out",
		"node2 cannot reach node1 at "+node1.Address+":2379 (etcd): the connection was rejected",
		"node2 cannot reach node1 at "+node1.Address+":2380 (etcd): the connection was rejected",
		"node1 cannot reach node2 at "+node2.Address+":2380 (etcd): no route to host",
		"node2 cannot reach node3 at "+node3.Address+":10250 (kubelet)")
	wantCounts(t, o, 9, 5, 0)
	before.WantUnchanged(t)
}

func TestWhatCannotBeProvedIsUnchecked(t *testing.T) {
	l := hosts.Get(t)
	p := project(t, l.ClusterInventory(2, twoServers))
	configureSSH(t, l.Hosts[0], "AllowTcpForwarding no")
	wantCounts(t, p.Run(portsPlay).WantOK("connections from node1 are unchecked: the SSH server forbids forwarding; set AllowTcpForwarding"), 9, 0, 5)

	alter(t, l.Hosts[2], "mv /usr/bin/systemd-socket-activate /root", "mv /root/systemd-socket-activate /usr/bin")
	wantCounts(t, p.Run(portsPlay).WantOK("on node3, 10250/tcp is unchecked"), 8, 0, 6)

	configureSSH(t, l.Hosts[2], "GatewayPorts clientspecified")
	wantCounts(t, p.Run(portsPlay).WantOK(), 9, 0, 5)
}

// A killed run cannot end its listeners, and the next one needs their ports.
func TestListenersEndWhenNobodyReadsTheHeartbeat(t *testing.T) {
	h := hosts.Get(t).Hosts[0]
	h.Run(t, `sh -c "$1" sh "$2:6443" | until ss -Hltn | grep -q :6443; do read -r beat || exit 1; done`, fleet.ListenScript, h.Address)
	if left := h.Run(t, "ss -Hltn 'sport = :6443'"); left != "" {
		t.Errorf("still listening: %s", left)
	}
}
