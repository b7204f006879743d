package kubeadm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/distro/installer"
	"example.com/runner/modules/cluster/internal/redact"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/egress"
	"example.com/runner/runner"
)

const (
	binDir            = "/usr/local/bin"
	unitDir           = "/etc/systemd/system"
	pkiDir            = "/etc/kubernetes/pki"
	kubeletConfigFile = "/var/lib/kubelet/config.yaml"
	criSocket         = "unix:///run/containerd/containerd.sock"
)

type installValues struct {
	Version       string `yaml:"version"`
	NodeName      string `yaml:"node_name"`
	NodeIP        string `yaml:"node_ip"`
	RestartNeeded bool   `yaml:"restart_needed"`
	// PreviousVersion is empty for a host that has not joined yet.
	PreviousVersion string `yaml:"previous_version"`
	DrainNeeded     bool   `yaml:"drain_needed"`
}

// node is a host, what it is now, and what it is to become.
type node struct {
	args    installArgs
	self    cluster.NodeIdentity
	have    observed
	origin  origin
	want    record
	version versions.Version
	table   versions.Table
	// serverVersions are those of the other established servers.
	serverVersions []versions.Version
	// deferred is a refusal that holds only until this run has upgraded the servers.
	deferred error
	// mtu is that of the link with the node's address, or 0 if that is unknown.
	mtu         int
	schedulable bool
	egress      egress.Settings
	// policies is the text of the API server's files, by path.
	policies map[string]string
}

func planInstall(ctx context.Context, h runner.Reader, a installArgs) (runner.Plan, error) {
	archives, err := a.archives(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	} else if a.Only == "images" {
		return planImagesAlone(ctx, h, archives)
	}
	n, err := examine(ctx, h, a)
	if err != nil {
		return runner.Plan{}, err
	}
	software, err := n.planSoftware(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	values := &installValues{Version: n.version.String(), NodeName: n.self.Name, NodeIP: n.self.NodeIP()}
	if n.have.established() {
		values.PreviousVersion = cmp.Or(n.have.version, n.version).String()
		n.planEstablished(ctx, h, software, archives, values)
	} else {
		n.planNewcomer(ctx, h, software, archives)
	}
	plan := runner.Plan{Changes: redact.Changes(software.Changes), Values: values, Deferred: n.deferred}
	restarts := values.RestartNeeded || slices.ContainsFunc(plan.Changes, func(c runner.Change) bool { return c.Disrupts.Action != "" })
	return plan, cmp.Or(software.Err, cluster.Install{Role: a.Role, Restarts: restarts, Upgrades: n.upgrading()}.RequireSafeguards(h))
}

// examine reads the host and the servers, and refuses whatever is wrong with them.
func examine(ctx context.Context, h runner.Reader, a installArgs) (*node, error) {
	n := &node{args: a}
	err := cluster.RefuseRancherSpec(h, distributionName)
	if err != nil {
		return nil, err
	}
	if n.self, err = a.Resolve(ctx, h); err != nil {
		return nil, err
	}
	if n.table, err = a.Versions.TableFrom(ctx, h, a.Args); err != nil {
		return nil, err
	}
	if n.have, err = readWithRecord(ctx, h); err != nil {
		return nil, err
	}
	if n.have.foreign != "" {
		return nil, runner.Hint(fmt.Errorf("the host has %s", n.have.foreign), "remove that first (kubeadm reset, or its uninstall script), or take the host out of the inventory")
	}
	if n.have.record == nil {
		if err := refuseForeignContainerd(ctx, h, a.ContainerdSource); err != nil {
			return nil, err
		}
	}
	servers, err := surveyServers(ctx, h, a.Role, n.have)
	if err != nil {
		return nil, err
	}
	if n.origin, err = findOrigin(n.have, servers); err != nil {
		return nil, err
	}
	n.schedulable = !slices.ContainsFunc(h.Group(cluster.Agents), func(name string) bool { return !slices.Contains(h.Group(cluster.Servers), name) })
	if a.Schedulable != nil {
		n.schedulable = *a.Schedulable
	}
	n.schedulable = n.schedulable && !slices.ContainsFunc(a.NodeTaints, keepsPodsOff)
	return n, errors.Join(n.chooseSettings(), n.chooseVersion(ctx, h, servers), n.checkNetwork(ctx, h), n.chooseOptions(h))
}

func (n *node) bootstraps() bool { return n.origin.first == n.have.host }

func (n *node) chooseSettings() error {
	wanted, _ := n.args.settings() // Validate has checked them
	n.want = record{Format: recordFormat, Bootstraps: n.bootstraps(), Role: n.args.Role, NodeName: n.self.Name,
		NodeIP: n.self.NodeIP(), ContainerdSource: n.args.ContainerdSource}
	var have *settings
	var nodeErr error
	whose, remedy := "the cluster", "kubeadm_install cannot change it on a cluster that exists"
	switch {
	case n.have.established() || n.have.interrupted():
		have = &n.have.record.Cluster
		nodeErr = refuse(n.want.nodeDifferences(*n.have.record), "the node", "to change it, drain the node, delete it and run kubeadm reset on it")
		if n.have.interrupted() {
			whose, remedy = "the unfinished node", "or run kubeadm reset on the host to start anew"
			n.want.Bootstraps = n.have.record.Bootstraps
		}
	case n.origin.source != nil:
		have = &n.origin.source.record.Cluster
	case n.bootstraps():
		wanted = wanted.completedBy(settings{Endpoint: n.self.Endpoint().HostPort(cluster.APIPort)})
	}
	if have == nil {
		have = &wanted
	}
	reference := *have
	if wanted = wanted.completedBy(reference); n.args.Role == cluster.Agent {
		wanted, reference = wanted.forAgent(), reference.forAgent()
	}
	n.want.Cluster = wanted
	return errors.Join(nodeErr, refuse(wanted.differences(reference), whose, remedy))
}

func (n *node) checkNetwork(ctx context.Context, h runner.Reader) error {
	network, known, err := installer.ReadNetwork(ctx, h)
	if !known {
		return err
	}
	link, found := network.LinkOf(n.self.Address())
	n.mtu = link.MTU
	if n.have.record != nil {
		return nil
	}
	if !found {
		return runner.Hint(fmt.Errorf("node_ip %s is not an address of the host", n.self.Address()), "the kubelet and etcd listen on it: choose one that the host has")
	}
	return errors.Join(network.CheckRanges("pod range", n.want.Cluster.Pods), network.CheckRanges("service range", n.want.Cluster.Services))
}
