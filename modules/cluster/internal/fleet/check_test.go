package fleet

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner/playtest"
)

// sound is a fleet with nothing to report: servers s1 to s3 and agents a1 and a2.
func sound() nodes {
	var all nodes
	for i, host := range []string{"s1", "s2", "s3", "a1", "a2"} {
		address := netip.AddrFrom4([4]byte{192, 0, 2, byte(11 + i)})
		all = append(all, &node{
			member: member{host: host, server: i < 3, agent: i >= 3, inRun: true}, Spec: cluster.Spec{Distribution: "k3s", InstallSpec: cluster.InstallSpec{CNI: "cilium"}},
			name: host, machineID: "id-" + host, address: address, sshTarget: address, clock: &offset{-time.Millisecond, time.Millisecond},
			network: cluster.Network{Addresses: []cluster.Address{{Link: "eth0", Prefix: netip.PrefixFrom(address, 24)}}},
		})
	}
	return all
}

func (all nodes) set(change func(*node)) {
	for _, n := range all {
		change(n)
	}
}

func (n *node) holds(link, prefix string) {
	n.network.Addresses = append([]cluster.Address{{Link: link, Prefix: netip.MustParsePrefix(prefix)}}, n.network.Addresses...)
}

func (f findings) lines() (lines []string) {
	for _, err := range f.refusals {
		lines = append(lines, fmt.Sprintf("refuse: %v: %s", err, diag.HintOf(err)))
	}
	for _, warning := range f.warnings {
		lines = append(lines, "warn: "+warning)
	}
	return lines
}

// wantFindings requires exactly these findings, in order, each by its beginning.
func wantFindings(t *testing.T, f findings, want []string) {
	t.Helper()
	got := f.lines()
	same := len(got) == len(want)
	for i := 0; same && i < len(want); i++ {
		same = strings.HasPrefix(got[i], want[i])
	}
	if !same {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	for _, err := range f.refusals {
		if diag.HintOf(err) == "" {
			t.Errorf("no remedy for: %v", err)
		}
	}
}

func TestFindings(t *testing.T) {
	lost := func(n *node) {
		*n = node{member: n.member, Spec: cluster.Spec{Distribution: n.Distribution, InstallSpec: cluster.InstallSpec{CNI: n.CNI}}, name: n.name, unread: errors.New("no answer")}
	}
	outside := func(n *node) { n.inRun = false }
	vip := func(all nodes, address string) { all.set(func(n *node) { n.APIVIP = address }) }
	ahead := func(by time.Duration) *offset { return &offset{by - time.Millisecond, by + time.Millisecond} }
	for name, c := range map[string]struct {
		change    func(all nodes)
		want      []string
		unsettled bool
	}{
		"sound": {change: func(nodes) {}},
		"no distribution": {func(all nodes) { all.set(func(n *node) { n.Distribution = "" }) },
			[]string{"refuse: distribution is not set for s1, s2, s3, a1 and a2: set it in the inventory, for all hosts, to one of: k3s, rke2, kubeadm"}, true},
		"two distributions, one outside the limit": {func(all nodes) { all[4].Distribution, all[4].inRun = "rke2", false },
			[]string{"refuse: the hosts disagree on distribution: k3s on s1, s2, s3 and a1; rke2 on a2"}, true},
		"calico":      {change: func(all nodes) { all.set(func(n *node) { n.CNI = "calico" }) }},
		"two CNIs":    {func(all nodes) { all[0].CNI = "none" }, []string{"refuse: the hosts disagree on cni: none on s1; cilium on s2"}, true},
		"both groups": {change: func(all nodes) { all[1].agent = true }, want: []string{"refuse: the groups servers and agents both hold s2"}},
		"even":        {change: func(all nodes) { all[3].server, all[3].agent = true, false }, want: []string{"warn: 4 servers survive no more failures than 3"}},

		"same name": {change: func(all nodes) { all[4].name = "a1" }, want: []string{"refuse: a1 and a2 have the same node name, a1"}},
		"same name as a host that is down and outside the limit": {change: func(all nodes) { all[4].name = "a1"; lost(all[4]); outside(all[4]) },
			want: []string{"refuse: a1 and a2 have the same node name", "warn: a2 is unchecked: no answer"}},
		"same address": {change: func(all nodes) { all[4].address = all[0].address }, want: []string{"refuse: s1 and a2 have the same node address, 192.0.2.11"}},
		"clones":       {change: func(all nodes) { all[4].machineID = all[3].machineID }, want: []string{"refuse: a1 and a2 have the same machine id"}},
		"clones outside the limit": {change: func(all nodes) { all[4].machineID = all[3].machineID; all[3:].set(outside) },
			want: []string{"warn: a1 and a2 have the same machine id"}},
		"nothing to compare": {change: func(all nodes) {
			all[3:].set(func(n *node) { n.machineID, n.clock, n.noNetwork = "", nil, cluster.ErrNoIPTool })
		}, want: []string{"warn: the machine id of a1 and a2 is unchecked", "warn: the network of a1 and a2 is unchecked", "warn: the clock of a1 and a2 is unchecked"}},

		"down": {change: func(all nodes) { lost(all[3]) }, want: []string{"refuse: a1 cannot be checked: no answer"}},
		"a blank server beside hidden ones": {change: func(all nodes) { all[1:3].set(lost); all[1:].set(outside) },
			want: []string{"refuse: s1 would bootstrap a new cluster, while s2 and s3 cannot be read", "warn: s2 is unchecked", "warn: s3 is unchecked"}},
		"an unfinished restore": {change: func(all nodes) { all[0].unfinishedRestore, all[0].inRun = "/state/restore", false },
			want: []string{"refuse: a restore is unfinished on s1, so this could bootstrap an empty cluster: run restore.yaml again"}},
		"a blank server that can join": {change: func(all nodes) { lost(all[2]); all[1:].set(outside); all[1].installed = true },
			want: []string{"warn: s3 is unchecked"}},

		"floating VIP":           {change: func(all nodes) { vip(all, "192.0.2.50"); all[0].holds("eth0", "192.0.2.50/32") }},
		"VIP beside the address": {change: func(all nodes) { vip(all, "192.0.2.50"); all[0].holds("eth0", "192.0.2.50/24") }},
		"VIP is a node's":        {change: func(all nodes) { vip(all, "192.0.2.14") }, want: []string{"refuse: api_vip 192.0.2.14 is the address of a1 itself, on eth0"}},
		"SSH to the VIP": {change: func(all nodes) { vip(all, "192.0.2.50"); all[0].sshTarget = netip.MustParseAddr("192.0.2.50") },
			want: []string{"refuse: s1 is reached at api_vip 192.0.2.50"}},

		"pods over services": {change: func(all nodes) { all[0].ClusterCIDR = []string{"10.40.0.0/14"} },
			want: []string{"refuse: the pod range 10.40.0.0/14 overlaps the service range 10.43.0.0/16"}},
		"malformed range": {change: func(all nodes) { all[0].ServiceCIDR = []string{"10.43.0.0"} }, want: []string{`refuse: service_cidr "10.43.0.0" is not a network`}},
		"pool covers the LAN": {change: func(all nodes) {
			all[0].ClusterCIDR, all[0].ServiceCIDR = []string{"10.0.0.0/8"}, []string{"172.20.0.0/16"}
			all[3:].set(func(n *node) { n.holds("eth1", "10.0.2.15/22") })
		}, want: []string{"refuse: a1 and a2: the pod range 10.0.0.0/8 overlaps the host's network 10.0.0.0/22 on eth1"}},
		"the default service range covers a network of a node that has joined": {change: func(all nodes) { all[3].holds("wg0", "10.43.7.1/24"); all[3].installed = true },
			want: []string{"warn: a1: the service range 10.43.0.0/16 overlaps the host's network 10.43.7.0/24 on wg0"}},
		"the cluster's own routes": {change: func(all nodes) {
			all[0].holds("cilium_host", "10.42.0.9/32")
			all[0].network.Routes = []cluster.Route{{To: netip.MustParsePrefix("10.42.1.0/24"), Link: "cilium_host"}}
		}},

		"clock far ahead":         {change: func(all nodes) { all[0].clock = ahead(5 * time.Minute) }, want: []string{"refuse: the clock of s1 is 5m0s ahead of that of a1"}},
		"clock a little behind":   {change: func(all nodes) { all[4].clock = ahead(-3 * time.Second) }, want: []string{"warn: the clock of a2 is 3s behind that of s2"}},
		"clock outside the limit": {change: func(all nodes) { all[4].clock = ahead(time.Hour); outside(all[4]) }, want: []string{"warn: the clock of a2 is 1h0m0s ahead"}},
		"a slow answer":           {change: func(all nodes) { all[0].clock = &offset{0, 10 * time.Minute} }},
		"the operator's clock": {change: func(all nodes) { all.set(func(n *node) { n.clock = ahead(time.Hour) }) },
			want: []string{"warn: the clock of s3 is 1h0m0s ahead of this machine's"}},
	} {
		t.Run(name, func(t *testing.T) {
			all := sound()
			c.change(all)
			f, settled := judge(all, time.Minute)
			wantFindings(t, f, c.want)
			if settled == c.unsettled {
				t.Errorf("settled = %v", settled)
			}
		})
	}
}

func TestOfTwoClocksTheOneNearerTheOperatorsIsRight(t *testing.T) {
	for _, wrong := range []time.Duration{-time.Hour, time.Hour} {
		two := sound()[:2]
		two[0].clock = &offset{wrong, wrong}
		if typical := typicalClock(two); typical != two[1] {
			t.Errorf("with s1 off by %s, the typical clock is that of %s", wrong, typical.host)
		}
	}
}

func TestMeasuredSkewNeverExceedsTheTrueOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	upTo := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))) }
	for range 2000 {
		var truth [2]time.Duration
		var measured [2]*offset
		var slack time.Duration
		for i := range 2 {
			asked, there, back := time.Unix(1_800_000_000, 0).Add(upTo(time.Hour)), upTo(3*time.Second), upTo(3*time.Second)
			truth[i], slack = upTo(time.Minute)-30*time.Second, slack+there+back+time.Second
			told := asked.Add(there + truth[i])
			text := []string{fmt.Sprintf("%d.%09d\n", told.Unix(), told.Nanosecond()), fmt.Sprintf("%d.%%N\n", told.Unix()), fmt.Sprintf("%d.\n", told.Unix())}[random.IntN(3)]
			measured[i] = measureOffset(text, asked, asked.Add(there+back))
		}
		got, want := measured[0].aheadOf(*measured[1]), truth[0]-truth[1]
		if got.Abs() > want.Abs() || (got-want).Abs() > slack || got != 0 && got < 0 != (want < 0) {
			t.Fatalf("measured %s, true %s, slack %s", got, want, slack)
		}
	}
	if measureOffset("", time.Now(), time.Now()) != nil {
		t.Error("no output was taken for a time")
	}
}

func TestAnUnknownChoiceIsRefusedOnceAndLeavesTheFleetUnsettled(t *testing.T) {
	for variables, want := range map[string][]string{
		"distribution: k3z":             {"s1 and s2: distribution: 'k3z' is not one of k3s, rke2, kubeadm", `did you mean "k3s"?`},
		"distribution: k3s, cni: weave": {"s1 and s2: cni: 'weave' is not one of cilium, calico, builtin, none"},
	} {
		p := playtest.New(t, "servers: {vars: {ansible_host: 127.0.0.1, ansible_port: 9, "+variables+"}, hosts: {s1: , s2: }}", cluster.WithSpec(Modules()...)...)
		r := p.Run("- {hosts: s1, gather_facts: false, tasks: [{fleet_check: , register: fleet, ignore_errors: true}, " +
			"{fail: {msg: '{{ fleet.msg }} settled={{ fleet.settled }}'}}]}")
		r.WantFailed(want[0], "settled=False")
		p.Run("- {hosts: s1, gather_facts: false, tasks: [fleet_check: ]}").WantFailed(want...)
	}
}
