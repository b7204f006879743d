package kubeadm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

// surveyServers asks every server of the inventory, whatever --limit says.
func surveyServers(ctx context.Context, h runner.Reader, role cluster.Role, self observed) ([]observed, error) {
	names := h.Group(cluster.Servers)
	switch listed := slices.Contains(names, self.host); {
	case len(names) == 0 && role == cluster.Server:
		return []observed{self}, nil
	case len(names) == 0:
		return nil, runner.Hint(errors.New("the inventory has no servers to join"), "put the control plane's hosts in the group %q", cluster.Servers)
	case listed != (role == cluster.Server):
		return nil, runner.Hint(fmt.Errorf("role is %s, which contradicts the group %q", role, cluster.Servers), "the hosts of that group, and only those, are servers")
	}
	servers, failures := cluster.AskHosts(h, names, func(peer runner.Reader) (observed, error) {
		if peer.Name() == self.host {
			return self, nil
		}
		m, err := readWithRecord(ctx, peer)
		if err = diag.About(peer.Name(), err); errors.Is(err, runner.ErrUnreachable) {
			return observed{host: peer.Name(), unreachable: err}, nil
		}
		return m, err
	})
	return servers, cmp.Or(failures...)
}

// origin is where a node's cluster comes from: exactly one of the two is set.
type origin struct {
	// source is an established server.
	source *observed
	// first is the server that has yet to bootstrap the cluster, or to finish that.
	first string
}

// findOrigin lets a cluster be bootstrapped only when every server has said that it belongs to none.
func findOrigin(self observed, servers []observed) (origin, error) {
	var members, unknown []observed
	for _, m := range servers {
		switch {
		case m.foreign != "":
			return origin{}, runner.Hint(fmt.Errorf("the server %s has %s", m.host, m.foreign), "remove that, or take the host out of the inventory")
		case m.unreachable != nil:
			unknown = append(unknown, m)
		case m.established() || m.interrupted():
			members = append(members, m)
		}
	}
	everyone := members
	if self.established() || self.interrupted() {
		everyone = append(slices.Clone(members), self)
	}
	for _, m := range everyone {
		if first := everyone[0]; m.ca != first.ca {
			return origin{}, runner.Hint(fmt.Errorf("%s and %s have different CAs, so they belong to different clusters", first.host, m.host),
				"take the stray host out of the inventory, or run kubeadm reset on it")
		}
	}
	if i := slices.IndexFunc(members, observed.established); i >= 0 {
		return origin{source: &members[i]}, nil
	}
	if len(unknown) > 0 {
		return origin{}, runner.Hint(fmt.Errorf("cannot tell whether there is a cluster already: %w", unknown[0].unreachable),
			"bring that server back, or take it out of the inventory")
	}
	if i := slices.IndexFunc(members, func(m observed) bool { return m.record.Bootstraps }); i >= 0 {
		return origin{first: members[i].host}, nil
	}
	if len(everyone) > 0 {
		return origin{}, runner.Hint(fmt.Errorf("%s belongs to a cluster that none of the servers runs", everyone[0].host),
			"add that cluster's servers to the inventory, or run kubeadm reset on %s to start anew", everyone[0].host)
	}
	return origin{first: servers[0].host}, nil
}
