package kubeadm

import (
	"context"
	"fmt"
	"slices"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

// oldestKubernetes is the first release that reads kubeadm's v1beta4 configuration.
var oldestKubernetes = versions.Version{Major: 1, Minor: 31}

func (n *node) chooseVersion(ctx context.Context, h runner.Reader, servers []observed) (err error) {
	situation := versions.Situation{Distribution: distributionName, Role: n.args.Role, Requested: n.args.Version,
		HoldRunning: n.args.HoldRunning, AgentDowngrade: n.args.AgentDowngrade, Latest: n.table.Latest(ctx, h, distributionName)}
	if n.have.established() || n.have.interrupted() {
		situation.Binary = n.have.version
	}
	running := map[string]versions.Version{}
	for _, server := range servers {
		if server.host != n.have.host && server.established() && !server.version.IsZero() {
			running[server.host], n.serverVersions = server.version, append(n.serverVersions, server.version)
		}
	}
	if n.origin.first != "" && !n.bootstraps() {
		situation.Servers = situation.Planned(h, []string{n.origin.first}, nil)
	}
	n.version, n.deferred, err = n.table.ChooseBeside(h, situation, h.Group(cluster.Servers), running, func(s versions.Situation) (versions.Decision, error) {
		return decideVersion(s, n.have.established())
	})
	return err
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
