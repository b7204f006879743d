package quorum

import (
	"fmt"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// memberState is how one member is.
type memberState struct {
	name   string
	health etcd.Health
	// why is the cause of any health but voting.
	why string
	// starting means that its unit is on its way up, or may be after going down.
	starting bool
}

// view is etcd as seen for the disruption of one member.
type view struct {
	self memberState
	// others are the other members that have a vote, if listed says that a member could name them.
	others []memberState
	listed bool
}

func (v view) count(h etcd.Health) (n int) {
	for _, other := range v.others {
		if other.health == h {
			n++
		}
	}
	return n
}

// awaitsStarter reports whether another member is likely to vote soon without this one's help.
func (v view) awaitsStarter() bool {
	return v.self.health == etcd.Voting && slices.ContainsFunc(v.others, func(s memberState) bool { return s.starting })
}

// quorumIsLost reports whether no member is seen to serve, this one least of all.
func (v view) quorumIsLost() bool {
	return (v.self.health == etcd.Down || v.self.health == etcd.NoQuorum) && v.count(etcd.Voting) == 0
}

func (v view) troubles() string {
	var texts []string
	for _, s := range append([]memberState{v.self}, v.others...) {
		if s.health != etcd.Voting {
			texts = append(texts, s.name+" "+s.why)
		}
	}
	if !v.listed && len(texts) == 0 {
		return "no member names the others"
	}
	return strings.Join(texts, "; ")
}

type verdict struct {
	refusal, remedy, warning string
	// doubtful means that an election or a slow answer could be the cause, so it is worth looking again.
	doubtful bool
	// canReturn means that the member will find a majority to rejoin, and can be seen doing so.
	canReturn bool
}

// decide says whether etcd can do without the member for a while.
func decide(v view) verdict {
	members, up := 1+len(v.others), v.count(etcd.Voting)
	majority := members/2 + 1
	switch {
	case v.self.health == etcd.Learning:
		return verdict{}
	case v.self.health == etcd.Down:
		return verdict{canReturn: v.listed && 1+up+v.count(etcd.NoQuorum) >= majority}
	case v.listed && up >= majority:
		allowed := verdict{canReturn: v.self.health != etcd.Unknown}
		if up < len(v.others) {
			allowed.warning = fmt.Sprintf("etcd goes on with %d of %d members: %s", up, members, v.troubles())
		}
		return allowed
	case v.self.health == etcd.Voting && v.listed && members == 1:
		return verdict{canReturn: true, warning: v.self.name + " is the only server with etcd: etcd and the API are down until it is back"}
	case v.self.health == etcd.Voting && v.listed && members == 2:
		return verdict{canReturn: true, warning: fmt.Sprintf("two servers cannot keep etcd's quorum: the API is down on both until %s is back", v.self.name)}
	case v.self.health == etcd.NoQuorum && up == 0:
		return verdict{doubtful: true, warning: "etcd has no quorum to lose: " + v.troubles()}
	case v.self.health == etcd.Unknown || !v.listed:
		return verdict{doubtful: true, refusal: fmt.Sprintf("whether etcd can spare %s is unknown: %s", v.self.name, v.troubles()),
			remedy: "see that sshd allows TCP forwarding there, and that etcd's certificates are valid"}
	}
	return verdict{
		refusal:  fmt.Sprintf("etcd would lose its quorum without %s: it needs %d of %d members, and %s", v.self.name, majority, members, v.troubles()),
		remedy:   "bring that member back first, which is allowed, or remove it from etcd",
		doubtful: v.self.health != etcd.Voting || up+v.count(etcd.Down) < len(v.others), canReturn: true,
	}
}

var networkUnits = []string{"networking", "network", "NetworkManager", "systemd-networkd"}

// vitalUnits are those whose stop or restart can take a server's etcd or API away.
func vitalUnits(d cluster.DistributionName) []string {
	return slices.Concat([]string{d.Unit(cluster.Server)}, d.Traits().VitalUnits, networkUnits)
}

// threats are those of the disruptions that matter to a server of one of the distributions.
func threats(disruptions []runner.Disruption, distributions ...cluster.DistributionName) (found []runner.Disruption) {
	for _, d := range disruptions {
		d.Unit = strings.TrimSuffix(d.Unit, ".service")
		vital := slices.ContainsFunc(distributions, func(of cluster.DistributionName) bool { return slices.Contains(vitalUnits(of), d.Unit) })
		if d.Action == runner.Reboot || d.Action == runner.Disrupt || vital && (d.Action == runner.Stop || d.Action == runner.Restart) {
			found = append(found, d)
		}
	}
	return found
}

// meantToReturn says whether the disruptions should leave the server running, given its unit
// beforehand. Work on a server that was stopped for it, or that is being repaired, should not.
func meantToReturn(disruptions []runner.Disruption, unit units.State, wasVoting bool) bool {
	return wasVoting && unit.Active() || slices.ContainsFunc(disruptions, func(d runner.Disruption) bool {
		return d.Action == runner.Restart && d.Unit == unit.Name || d.Action == runner.Reboot && unit.Enabled()
	})
}
