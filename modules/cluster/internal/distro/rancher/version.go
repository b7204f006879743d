package rancher

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/versions"
)

// findRunning is zero for a stopped service. Without a record of the start, the binary tells,
// unless it was replaced since; then only the Node does.
func (n *node) findRunning(ctx context.Context) versions.Version {
	o := n.host
	replaced := n.machine.startedAt != 0 && n.machine.inputs[o.binary].ChangedAt > n.machine.startedAt
	switch {
	case !o.startedVersion().IsZero() && o.unit.Active():
		return o.startedVersion()
	case o.established() && (o.onDisk.IsZero() || replaced && o.unit.Active()):
		if own, _ := n.ownNode(ctx); own != nil {
			return kubeapi.KubeletVersion(own)
		}
		n.h.Warn("which version of %s this node last ran is unchecked: no server could say", n.product.name())
	}
	if o.unit.Active() {
		return o.onDisk
	}
	return versions.Version{}
}

// chooseVersion sets n.version. registered is the cluster's Nodes, if they were asked for.
func (n *node) chooseVersion(ctx context.Context, registered map[string]*corev1.Node) error {
	table, err := n.Versions.TableFrom(ctx, n.h, n.Args)
	if err != nil {
		return err
	}
	s := versions.Situation{Distribution: n.product.Name(), Role: n.Role, Requested: n.Version, HoldRunning: n.HoldRunning,
		AgentDowngrade: n.AgentDowngrade, Running: n.running, Binary: n.host.onDisk, Latest: table.Latest(ctx, n.h, n.product.Name())}
	// The Nodes stand in for servers that could not be asked.
	for name, other := range registered {
		reported := kubeapi.KubeletVersion(other)
		if len(n.peers.unknown()) > 0 && kubeapi.HasLabel(other, kubeapi.ControlPlaneLabel) && name != n.result.NodeName && !reported.IsZero() {
			s.Servers = append(s.Servers, reported)
		}
	}
	version, deferred, err := table.ChooseBeside(n.h, s, n.servers, n.peers.versions(), choose)
	n.version, n.deferred = version, cmp.Or(n.deferred, deferred)
	return err
}

// choose also judges a binary that is there but has never joined, which Choose would simply keep.
func choose(s versions.Situation) (versions.Decision, error) {
	decision, err := versions.Choose(s)
	if err == nil && decision.Action == versions.Keep && s.Running.IsZero() {
		err = versions.CheckSkew(s.Role, decision.Version, s.Servers)
	}
	return decision, err
}
