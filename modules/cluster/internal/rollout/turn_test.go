package rollout

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestWhatANodeNeeds(t *testing.T) {
	upgrade := installResult{Version: "v2", PreviousVersion: "v1", RestartNeeded: true, DrainNeeded: true}.request()
	configure := installResult{Version: "v1", PreviousVersion: "v1", RestartNeeded: true}.request()
	nothing := installResult{Version: "v1", PreviousVersion: "v1"}.request()
	ready, notReady := nodeState{seen: true, registered: true, ready: true}, nodeState{seen: true, registered: true}
	lone, marked, cordoned := ready, notReady, notReady
	lone.lone, marked.unfinished, marked.markedWait, cordoned.unfinished = true, true, waitRegistered, true
	usual := policy{"needed", true, true}
	for name, c := range map[string]struct {
		request
		node nodeState
		policy
		want string
	}{
		"an upgrade":                     {upgrade, ready, usual, "due drain ready v2"},
		"a kubelet with its own build":   {upgrade, ready, policy{"needed", true, false}, "due drain ready "},
		"never drain":                    {upgrade, ready, policy{"never", true, true}, "due - ready v2"},
		"a lone server":                  {upgrade, lone, policy{"always", true, true}, "due - ready v2"},
		"new configuration":              {configure, ready, usual, "due - ready v1"},
		"always drain":                   {configure, ready, policy{"always", true, true}, "due drain ready v1"},
		"nothing":                        {nothing, ready, policy{"always", true, true}, "- - ready v1"},
		"a new host":                     {installResult{Version: "v1"}.request(), nodeState{}, usual, "- - ready v1"},
		"a stopped node at a new target": {installResult{Version: "v2", PreviousVersion: "v1"}.request(), notReady, usual, "- - registered v2"},
		"a node without a network yet":   {configure, notReady, usual, "due - registered v1"},
		"its unfinished turn":            {nothing, marked, usual, "due - registered v1"},
		"a cordon without a mark":        {nothing, cordoned, usual, "due - ready v1"},
		"the same without a CNI":         {nothing, cordoned, policy{"needed", false, true}, "due - registered v1"},
		"an API that is down":            {configure, nodeState{}, usual, "due - ready v1"},
		"a reboot":                       {request{Work: maintenance}, ready, usual, "due drain ready "},
		"expired certificates":           {request{Work: restart}, nodeState{}, policy{"always", true, true}, "due - none "},
	} {
		word := func(holds bool, word string) string { return map[bool]string{true: word, false: "-"}[holds] }
		got := decide(c.request, c.node, c.policy)
		if text := fmt.Sprint(word(got.Due, "due"), " ", word(got.Drain, "drain"), " ", got.Wait, " ", got.Version); text != c.want {
			t.Errorf("%s: got %q, want %q", name, text, c.want)
		}
	}
}

func TestAnyFleetIsRolledOutSafely(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 14))
	flip := func() bool { return random.IntN(2) == 0 }
	for range 3000 {
		install, p := flip(), policy{oneOf(random, "needed", "always", "never"), flip(), flip()}
		byHost := map[string]member{}
		var members []member
		for i := range 1 + random.IntN(8) {
			r := request{Work: oneOf(random, noWork, restart, maintenance), Install: install, Upgrade: install && random.IntN(4) == 0}
			node := nodeState{seen: true, registered: true, ready: flip(), unfinished: random.IntN(3) == 0, lone: random.IntN(8) == 0}
			m := member{fmt.Sprint(i), tier(random.IntN(3)), decide(r, node, p)}
			if m.Drain && (!m.Due || node.lone || p.drainWhen == "never") || !m.Drain && r.Work == maintenance && !node.lone && p.drainWhen != "never" ||
				m.Due != (node.unfinished || r.Work != noWork) || node.ready && m.Wait != waitReady {
				t.Fatalf("%+v, %+v and %+v give %+v", r, node, p, m.turn)
			}
			members, byHost[m.host] = append(members, m), m
		}
		first, hosts := order(members)
		fail := func(why string) { t.Fatalf("%s: %q and %+v for %+v", why, first, hosts, members) }
		if all := slices.Sorted(slices.Values(slices.Concat(hosts.Together, hosts.InTurn))); len(all) != len(members) || len(slices.Compact(all)) != len(members) {
			fail("not every host comes once")
		}
		if slices.ContainsFunc(hosts.Together, func(host string) bool { return byHost[host].Due || byHost[host].tier != agent }) {
			fail("a server, or a node that is due, goes with others")
		}
		// As the plays take them.
		run := slices.Concat(first, slices.DeleteFunc(slices.Clone(hosts.InTurn), func(host string) bool { return slices.Contains(first, host) }))
		for i, host := range run {
			earlier := byHost[host]
			for _, host := range run[i+1:] {
				switch later := byHost[host]; {
				case earlier.reinstalls() && later.reinstalls() && earlier.tier > later.tier:
					fail("a node is changed before one that it depends on")
				case later.Unfinished && !earlier.Unfinished && (!later.reinstalls() || earlier.tier >= later.tier):
					fail("an unfinished turn waits without a reason")
				case earlier.tier == later.tier && !earlier.Unfinished && !later.Unfinished && earlier.host > later.host:
					fail("equals are not in the inventory's order")
				}
			}
		}
	}
}
