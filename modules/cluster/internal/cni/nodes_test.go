package cni

import (
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/internal/testing/apiserver"
	"example.com/runner/internal/testing/lab"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner/playtest"
)

func TestTheKernelOfANodeOutsideTheInventory(t *testing.T) {
	f := newFixture(t)
	f.api.AddNode(t, "old", func(node *corev1.Node) { node.Status.NodeInfo.KernelVersion = "5.4.0-150-generic" })
	f.Refuses(f.cilium("version: 1.20.0"), "old: kernel 5.4.0-150-generic is too old for Cilium 1.20.0, which needs 5.10")
}

func TestARunningPoolThatOverlapsStopsOnlyNewNodes(t *testing.T) {
	w := nodeNeeds{inUse: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}}
	n := node{Machine: cluster.Machine{NodeIdentity: cluster.NodeIdentity{Name: "w1"}, Network: cluster.Network{Addresses: []cluster.Address{{Link: "eth0", Prefix: netip.MustParsePrefix("10.0.2.15/22")}}}}}
	if _, err := w.check(n); err == nil {
		t.Error("a new node was let in")
	}
	n.registered = true
	if warnings, err := w.check(n); err != nil || len(warnings) != 1 {
		t.Errorf("a member got %q, %v", warnings, err)
	}
}

func TestPreflightOnBlankHosts(t *testing.T) {
	l := lab.New(t, 2)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	inventory := l.ClusterInventory(1, "distribution: k3s\ncilium_version: 1.19.6\nartifact_source: source\n")
	f := &fixture{Project: &apiserver.Project{Project: playtest.New(t, inventory, cluster.WithSpec(Modules()...)...)}, t: t}
	f.publish("1.19.6", standInChart("1.19.6"))
	l.Hosts[1].Run(t, `ip link add lan type veth peer name lan-peer; ip addr add 10.0.2.15/22 dev lan; ip link set lan up
ip link add tailscale0 mtu 1280 type veth peer name ts-peer; ip addr add 100.64.0.7/32 dev tailscale0; ip link set tailscale0 up
ip link add cilium_host type veth peer name cilium_net; ip addr add 10.42.1.7/32 dev cilium_host; ip link set cilium_host up; ip link set cilium_net up
ip route add 10.42.0.0/24 via 10.42.1.7 dev cilium_host`)
	files := l.Fingerprint(t)
	preflight := func(variables string) playtest.Outcome {
		f.Options.ExtraVars = []string{"{" + variables + "}"}
		return f.Run("- hosts: servers:agents\n  gather_facts: false\n  tasks: [{cilium_install: , run_once: true, check_only: true}]\n")
	}

	preflight("cluster_cidr: 10.42.0.0/16").WantUnchanged("node2: tailscale0 has MTU 1280 and would drag Cilium's detection down from the 1500 of eth0")
	preflight("cilium_mtu: 1500").WantUnchanged("node2: tailscale0 has MTU 1280 and cannot carry mtu 1500")
	if out := preflight("cilium_mtu: 1280").WantUnchanged(); strings.Contains(out.String(), "tailscale0") {
		t.Errorf("a pin that fits still warns:\n%s", out)
	}
	preflight("cilium_values: {MTU: large}").WantFailed("do not fit")

	t.Log("all findings come at once, also for hosts outside --limit")
	f.Options.Limit = "node1"
	f.Write("needy.yaml", `cilium: {"1.19": {kubernetes: ["1.31", "1.34"], kernel: "99.0"}}`)
	preflight("cluster_cidr: 10.0.0.0/8, cilium_mtu: 9000, versions_file: needy.yaml").WantFailed(
		"node2: the pod range 10.0.0.0/8 overlaps the host's network 10.0.0.0/22 on lan",
		"node1: mtu 9000 is more than eth0 carries, which is 1500", "node2: kernel "+l.Hosts[1].Run(t, "uname -r")+" is too old")

	f.Write("inventory.yaml", strings.Replace(inventory, "node2: {", "node2: {ansible_port: 1, ", 1))
	preflight("").WantUnchanged("whether node2 suits Cilium is unchecked")

	t.Log("the install itself is deferred in check mode, and fails in a real run")
	const install = "- hosts: servers:agents\n  gather_facts: false\n  tasks: [{cilium_install: , run_once: true}]\n"
	f.Check(install).WantOK("deferred")
	f.Run(install).WantFailed("there is no cluster yet")
	files.WantUnchanged(t)
}

func TestOnlyTheUsersTaintsKeepTheOperatorOff(t *testing.T) {
	for taint, want := range map[corev1.Taint]int{
		{Key: "nvidia.com/gpu", Effect: corev1.TaintEffectNoSchedule}:                        0,
		{Key: "dedicated", Effect: corev1.TaintEffectPreferNoSchedule}:                       1,
		{Key: "node.kubernetes.io/not-ready", Effect: corev1.TaintEffectNoSchedule}:          1,
		{Key: "node-role.kubernetes.io/control-plane", Effect: corev1.TaintEffectNoSchedule}: 1,
	} {
		if got := operatorNodes(map[string]*corev1.Node{"a": {Spec: corev1.NodeSpec{Taints: []corev1.Taint{taint}}}}); got != want {
			t.Errorf("%s: got %d nodes, want %d", taint.Key, got, want)
		}
	}
}
