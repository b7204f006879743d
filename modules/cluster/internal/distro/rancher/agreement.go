package rancher

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// disagreements describes each of keys that two servers have differently.
func disagreements(keys []string, own settings, otherName string, other settings) (found []string) {
	for _, key := range keys {
		if own.text(key) == other.text(key) {
			continue
		}
		if slices.Contains(secretKeys, key) {
			found = append(found, fmt.Sprintf("%s must be equal on all servers, but differs on %s", key, otherName))
		} else {
			found = append(found, fmt.Sprintf("%s must be equal on all servers, but is %s here and %s on %s", key, own.shown(key), other.shown(key), otherName))
		}
	}
	return found
}

func refuseAll(causes []string, remedy string) error {
	return errors.Join(lists.Map(causes, func(cause string) error { return runner.Hint(errors.New(cause), "%s", remedy) })...)
}

// desired is what the inventory asks of a server.
type desired struct {
	settings settings
	token    token
}

func (n *node) desiredOf(servers ...string) map[string]desired {
	all := map[string]desired{}
	for name, a := range cluster.ServerArguments[args](n.h, servers) {
		a.Role = cluster.Server
		all[name] = desired{a.askedFor(n.product).settings(n.product), token(a.ClusterToken)}
	}
	return all
}

// checkServersAgree refuses an inventory that asks different things of servers which must agree.
func checkServersAgree(own desired, others map[string]desired) error {
	for _, name := range slices.Sorted(maps.Keys(others)) {
		found := disagreements(equalKeys, own.settings, name, others[name].settings)
		if theirs := others[name].token; own.token != "" && theirs != "" && !own.token.matches(theirs) {
			found = append(found, "cluster_token must be equal on all servers, but differs on "+name)
		}
		if len(found) > 0 {
			return refuseAll(found, "set it once, for the group servers or for all")
		}
	}
	return nil
}

// checkJoinerAgrees refuses what the cluster would answer with "critical configuration value mismatch".
func checkJoinerAgrees(own settings, member peer) error {
	found := disagreements(equalAtJoin, own, member.name, member.host.settings)
	if slices.Contains(own.items("disable"), "servicelb") != slices.Contains(member.host.settings.items("disable"), "servicelb") {
		found = append(found, disagreements([]string{"disable"}, own, member.name, member.host.settings)...)
	}
	return refuseAll(found, "give this server the cluster's value; to change it, change the existing servers first, with --limit")
}

// checkAgentToken judges an agent's token before the cluster exists.
func checkAgentToken(given token, firstName string, first desired) error {
	if given == "" || given.expiring() || first.settings == nil || given.matches(first.token) || given.matches(token(first.settings.text("agent-token"))) {
		return nil
	}
	return runner.Hint(fmt.Errorf("cluster_token is not the one that %s will bootstrap the cluster with", firstName), "set it once for all hosts, or leave it out")
}
