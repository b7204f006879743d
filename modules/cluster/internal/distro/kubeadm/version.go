package kubeadm

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

// oldestKubernetes is the first release that reads kubeadm's v1beta4 configuration.
var oldestKubernetes = versions.Version{Major: 1, Minor: 31}

func (n *node) chooseVersion(ctx context.Context, h runner.Reader, servers []membership) error {
	situation := versions.Situation{Distribution: distributionName, Role: n.args.Role, Requested: n.args.Version,
		HoldRunning: n.args.HoldRunning, Latest: n.table.Latest(ctx, h, distributionName)}
	if n.have.established() || n.have.interrupted() {
		situation.Binary = n.have.version
	}
	for _, server := range servers {
		if server.host != n.have.host && server.established() && !server.version.IsZero() {
			situation.Servers = append(situation.Servers, server.version)
		}
	}
	n.serverVersions = situation.Servers
	if n.origin.founder != "" && !n.founds() {
		pinned, err := pinnedVersion(h, n.origin.founder)
		if err != nil {
			return err
		} else if !pinned.IsZero() {
			situation.Servers = []versions.Version{pinned}
		}
	}
	targets, err := runner.Shared(ctx, h, "kubeadm servers' versions", func() (*sync.Map, error) { return &sync.Map{}, nil })
	if err != nil {
		return err
	}
	decision, err := decideVersion(situation, n.have.established())
	if err != nil && !n.isServer() {
		situation.Servers = plannedVersions(servers, targets)
		if planned, plannedErr := decideVersion(situation, n.have.established()); plannedErr == nil {
			decision, n.deferred, err = planned, err, nil
		}
	}
	if err != nil {
		return err
	}
	if n.version = decision.Version; n.isServer() {
		targets.Store(n.have.host, n.version)
	}
	for _, warning := range append(decision.Warnings, n.table.Faults(string(distributionName), n.version)...) {
		h.Warn("%s", warning)
	}
	return nil
}

// plannedVersions is what the servers will run, if the tasks of this run have their way.
func plannedVersions(servers []membership, targets *sync.Map) []versions.Version {
	var planned []versions.Version
	for _, server := range servers {
		if target, known := targets.Load(server.host); known {
			planned = append(planned, target.(versions.Version))
		} else if server.established() && !server.version.IsZero() {
			planned = append(planned, server.version)
		}
	}
	return planned
}

// pinnedVersion is the exact version that the inventory gives another host, if it does.
func pinnedVersion(h runner.Reader, host string) (versions.Version, error) {
	peer, err := h.Peer(host)
	if err != nil {
		return versions.Version{}, err
	}
	var text string
	if _, err := peer.Var("version", &text); err != nil {
		return versions.Version{}, err
	}
	pinned, _ := versions.ParseRequest(distributionName, text) // that host reports its own mistake
	return pinned, nil
}

func decideVersion(s versions.Situation, established bool) (versions.Decision, error) {
	if pinned, _ := versions.ParseRequest(distributionName, s.Requested); established && s.Binary.IsZero() && pinned.IsZero() && len(s.Servers) == 0 {
		return versions.Decision{}, runner.Hint(fmt.Errorf("%s/kubelet does not say which version the node runs", binDir), "set version to that release to have it installed again")
	}
	d, err := versions.Choose(s)
	switch {
	case err != nil:
	case d.Version.Compare(oldestKubernetes) < 0:
		err = runner.Hint(fmt.Errorf("%s is too old", d.Version), "set version to %s or newer", oldestKubernetes)
	case d.Action == versions.Install && s.Role == cluster.Server && len(s.Servers) > 0 && !slices.Contains(s.Servers, d.Version):
		err = runner.Hint(fmt.Errorf("a new server gets the control plane's version, %s, so it cannot run %s", s.Servers[0], d.Version),
			"set version to %s", s.Servers[0])
	}
	return d, err
}
