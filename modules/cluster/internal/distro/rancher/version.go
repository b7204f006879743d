package rancher

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"example.com/runner/modules/cluster/internal/versions"
)

// findRunning is zero for a stopped service. Without a record of the start, the binary tells,
// unless it was replaced since; then only the Node does.
func (n *node) findRunning(ctx context.Context) versions.Version {
	o := n.host
	replaced := n.machine.startedAt != 0 && n.machine.inputs[o.binary].changedAt > n.machine.startedAt
	switch {
	case !o.started.version.IsZero() && o.unit.Active():
		return o.started.version
	case o.established() && (o.onDisk.IsZero() || replaced && o.unit.Active()):
		askable := append(peers{{name: o.name, reader: n.h, host: o}}, n.peers...)
		if nodes, err := askable.nodes(ctx, n.registeredName()); err == nil && len(nodes) == 1 {
			return nodes[0].version
		}
		n.h.Warn("which version of %s this node last ran is unchecked: no server could say", n.product.name())
	}
	if o.unit.Active() {
		return o.onDisk
	}
	return versions.Version{}
}

// chooseVersion sets n.version. registered is the cluster's Nodes, if they were asked for.
func (n *node) chooseVersion(ctx context.Context, registered []registration) error {
	table, err := n.TableFrom(ctx, n.h, n.Args)
	if err != nil {
		return err
	}
	s := versions.Situation{Distribution: n.product.Name(), Role: n.role(), Requested: n.Version, HoldRunning: n.HoldRunning,
		Running: n.running, Binary: n.host.onDisk, Servers: slices.Collect(maps.Values(n.peers.versions())), Latest: table.Latest(ctx, n.h, n.product.Name())}
	var unseen []versions.Version
	if len(n.peers.unknown()) > 0 {
		for _, other := range registered {
			if other.controlPlane && other.name != n.result.NodeName && !other.version.IsZero() {
				unseen = append(unseen, other.version)
			}
		}
	}
	s.Servers = append(s.Servers, unseen...)
	decision, err := choose(s)
	// An agent follows servers that this run has yet to install or upgrade.
	if blank := len(s.Servers) == 0; !n.isServer() && (blank || err != nil) {
		s.Servers = append(s.Planned(n.h, n.servers, n.peers.versions()), unseen...)
		if planned, plannedErr := choose(s); blank {
			decision, err = planned, plannedErr
		} else if plannedErr == nil {
			decision, n.deferred, err = planned, cmp.Or(n.deferred, err), nil
		}
	}
	if err != nil {
		return err
	}
	n.version = decision.Version
	for _, warning := range append(decision.Warnings, table.Faults(n.product.name(), n.version)...) {
		n.h.Warn("%s", warning)
	}
	return nil
}

// choose also judges a binary that is there but has never joined, which Choose would simply keep.
func choose(s versions.Situation) (versions.Decision, error) {
	decision, err := versions.Choose(s)
	if err == nil && decision.Action == versions.Keep && s.Running.IsZero() {
		err = versions.CheckSkew(s.Role, decision.Version, s.Servers)
	}
	return decision, err
}
