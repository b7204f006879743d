package fleet

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/ports"
)

func stationsOf(servers, agents int) (all []*station) {
	for i := range servers + agents {
		all = append(all, &station{member: member{host: fmt.Sprint("n", i+1), server: i < servers, inRun: true},
			address: netip.AddrFrom4([4]byte{192, 0, 2, byte(i + 1)}),
			needs:   ports.Of(ports.Node{CNI: "builtin", Server: i < servers}, cluster.DistributionName("k3s").Traits().Ports)})
	}
	return all
}

func TestProbesOfASmallFleet(t *testing.T) {
	stations := stationsOf(2, 1)
	stations[0].inRun, stations[2].inRun = false, false
	var got []string
	for _, p := range chooseProbes(stations) {
		got = append(got, fmt.Sprint(p.from.host, ">", p.to.host, ":", p.port))
	}
	want := []string{"n2>n1:2379", "n2>n1:2380", "n2>n1:6443", "n2>n1:10250", "n1>n2:2379", "n1>n2:2380", "n1>n2:6443", "n1>n2:10250",
		"n3>n2:6443", "n3>n2:10250", "n2>n3:10250"}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestProbesCoverEveryNodeAndGrowLinearly(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		servers, agents := 1+random.IntN(5), random.IntN(300)
		stations := stationsOf(servers, agents)
		probes := chooseProbes(stations)
		if most := len(stations) * max(4*servers+2, fullMeshLimit+4*servers); len(probes) > most {
			t.Fatalf("%d probes for %d servers and %d agents", len(probes), servers, agents)
		}
		apis, byServer, byAgent := map[*station]int{}, map[*station]bool{}, map[*station]bool{}
		for _, p := range probes {
			switch {
			case p.from == p.to:
				t.Fatalf("%s probes itself", p.to.host)
			case p.port == 6443:
				apis[p.from]++
			case p.from.server:
				byServer[p.to] = true
			default:
				byAgent[p.to] = true
			}
		}
		for _, agent := range stations[servers:] {
			if apis[agent] != servers || !byServer[agent] || agents > 1 && !byAgent[agent] {
				t.Fatalf("of %d and %d, %s probes %d APIs; probed by a server %v, by an agent %v", servers, agents, agent.host, apis[agent], byServer[agent], byAgent[agent])
			}
		}
	}
}

func TestPortFindings(t *testing.T) {
	s := stationsOf(1, 4)
	s[4].unread, s[4].inRun = errors.New("no answer"), false
	f, values := judgeProbes(s, []*probe{
		{s[1], s[0], 6443, "API", ports.Blocked, ports.TimedOut}, {s[2], s[0], 6443, "API", ports.Blocked, ports.TimedOut}, {s[0], s[1], 10250, "kubelet", ports.Open, ""},
		{s[0], s[2], 10250, "kubelet", ports.Refused, "refused"}, {s[1], s[2], 10250, "kubelet", ports.Refused, "refused"},
		{s[3], s[0], 6443, "API", ports.Unchecked, "no forwarding"}, {s[0], s[4], 10250, "kubelet", ports.Unchecked, "n5 cannot be read"},
	})
	wantFindings(t, f, []string{
		"refuse: n2 and n3 cannot reach n1 at 192.0.2.1:6443 (API): the connection timed out: allow 6443/tcp to n1",
		"warn: the ports to and from n5 are unchecked: no answer", "warn: on n3, 10250/tcp is unchecked", "warn: connections from n4 are unchecked: no forwarding",
	})
	if values.Open != 1 || len(values.Blocked) != 2 || len(values.Unchecked) != 4 {
		t.Errorf("got %+v", values)
	}
}

func TestListenersInTheSocketTable(t *testing.T) {
	sockets := parseListeners(`  sl  local_address rem_address   st
   0: 0100007F:192B 00000000:0000 0A 00000000:00000000
   1: 0B0200C0:094B 00000000:0000 0A 00000000:00000000
   2: 0B0200C0:094C 0C0200C0:D431 01 00000000:00000000
   3: 00000000:1090 00000000:0000 0A 00000000:00000000
   0: 00000000000000000000000000000000:280A 00000000000000000000000000000000:0000 0A
   1: B80D012000000000000000000A000000:2481 00000000000000000000000000000000:0000 0A
   2: ABC:zz 0 0A
`)
	for target, want := range map[string]bool{
		"192.0.2.11:6443": false, "192.0.2.11:2379": true, "192.0.2.12:2379": false, "192.0.2.11:2380": false, "192.0.2.11:4240": true,
		"[2001:db8::a]:4240": false, "192.0.2.11:10250": true, "[2001:db8::a]:10250": true, "[2001:db8::a]:9345": true,
	} {
		at := netip.MustParseAddrPort(target)
		if got := slices.ContainsFunc(sockets, func(s netip.AddrPort) bool { return serves(s, at.Addr(), int(at.Port())) }); got != want {
			t.Errorf("%s listens: got %v", target, got)
		}
	}
}
