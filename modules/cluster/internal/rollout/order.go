package rollout

import (
	"cmp"
	"slices"

	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// tier is a node's place in a rollout. Each depends on those before it, and may not be newer than they are.
type tier int

const (
	serverWithEtcd tier = iota
	serverWithoutEtcd
	agent
)

// member is a surveyed host.
type member struct {
	host string
	tier tier
	turn
}

func (m member) reinstalls() bool { return m.Install && (m.Work != noWork || m.Upgrade) }

// order says in which order nodes go. first are the unfinished turns that go before all else. Another waits
// until the tiers before it have been changed, and then leads its own. Members are in the inventory's order.
func order(members []member) (first []string, hosts runner.HostOrder) {
	rank := func(m member) int {
		if m.Unfinished {
			return 2 * int(m.tier)
		}
		return 2*int(m.tier) + 1
	}
	// Classes come in the order of their first members.
	classes := lists.Distinct(lists.Map(members, func(m member) string { return m.Class }))
	before := func(a, b member) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(slices.Index(classes, a.Class), slices.Index(classes, b.Class)))
	}
	earliestChange := agent
	hosts.Classes = map[string]string{}
	for _, m := range slices.SortedStableFunc(slices.Values(members), before) {
		if m.Class != "" {
			hosts.Classes[m.host] = m.Class
		}
		goesFirst := m.Unfinished && (!m.reinstalls() || m.tier <= earliestChange)
		if goesFirst {
			first = append(first, m.host)
		} else if m.reinstalls() {
			earliestChange = min(earliestChange, m.tier)
		}
		if m.tier == agent && !m.Due {
			hosts.Together = append(hosts.Together, m.host)
		} else {
			hosts.InTurn = append(hosts.InTurn, m.host)
		}
	}
	return first, hosts
}
