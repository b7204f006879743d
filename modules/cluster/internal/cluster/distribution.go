// Package cluster holds what every Kubernetes distribution shares: the interfaces that each implements,
// how to find one on a host, and how nodes are named and addressed. It does not talk to the API.
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/backup"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// The inventory groups that make a cluster.
const (
	Servers = "servers"
	Agents  = "agents"
)

// APIPort is where every distribution serves the Kubernetes API.
const APIPort = 6443

// Role is what a node does.
type Role string

// The roles. kubeadm calls them control plane and worker.
const (
	Server Role = "server"
	Agent  Role = "agent"
)

// Distribution is a way of installing Kubernetes. Only its own package names its paths, units and commands.
type Distribution interface {
	Name() DistributionName
	Traits() Traits
	// Installer is the module NAME_install.
	Installer() runner.Module
	// Observe reads what a host has of the distribution, whoever installed it. It needs root, and masks the host's secrets.
	// A host that does not show its role is read as one of the given role.
	Observe(ctx context.Context, h runner.Reader, role Role) (Node, error)
	// CheckArchive refuses a backup that lacks what a restore needs, and masks its secrets.
	CheckArchive(h runner.Reader, archive backup.Archive) error
}

// DistributionName is a distribution as inventories, arguments and archives name it.
type DistributionName string

var registry []Distribution

// Register takes the distributions. Package distro calls it, before anything runs.
func Register(all []Distribution) { registry = all }

// Distributions lists them all.
func Distributions() []DistributionName { return lists.Map(registry, Distribution.Name) }

// Choices are the values that an argument of this type takes.
func (DistributionName) Choices() []string { return lists.Strings(Distributions()) }

// Find refuses an unknown name, with the nearest known one.
func (name DistributionName) Find() (Distribution, error) {
	if at := slices.Index(Distributions(), name); at >= 0 {
		return registry[at], nil
	}
	return nil, diag.Suggest(fmt.Errorf("unknown distribution %q", name), string(name), name.Choices())
}

// DistributionOfVersion is the one whose releases are written like this version of the API.
func DistributionOfVersion(version string) (plain DistributionName) {
	for _, d := range slices.Backward(registry) {
		if flavor := d.Traits().Flavor; flavor == "" {
			plain = d.Name()
		} else if strings.Contains(version, "+"+flavor) {
			return d.Name()
		}
	}
	return plain
}

// Traits are zero for a name that is not a distribution's.
func (name DistributionName) Traits() Traits {
	if d, err := name.Find(); err == nil {
		return d.Traits()
	}
	return Traits{}
}

// Unit is the service that runs a node of this role.
func (name DistributionName) Unit(role Role) string {
	if role == Server {
		return name.Traits().ServerUnit
	}
	return name.Traits().AgentUnit
}

// Services are the units that run a node of any distribution.
func Services() (all []string) {
	for _, d := range registry {
		all = append(all, d.Traits().ServerUnit+".service", d.Traits().AgentUnit+".service")
	}
	return slices.Compact(all)
}

// Observe is the named distribution's.
func (name DistributionName) Observe(ctx context.Context, h runner.Reader, role Role) (Node, error) {
	d, err := name.Find()
	if err != nil {
		return nil, err
	}
	return d.Observe(ctx, h, role)
}

// Observe reads whichever Kubernetes a host has. The Node is nil on a host that has none.
func Observe(ctx context.Context, h runner.Reader) (Node, error) {
	found, err := Detect(ctx, h)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	node, _ := found.Node()
	return cmp.Or(node, found[0]).Distribution.Observe(ctx, h, Server)
}

// The refusal of a cluster in which nothing would serve Services. The problem takes the CNI's name.
const (
	NoProxyProblem = "kube-proxy is turned off, but cni %s does not replace it, so no Service would work"
	NoProxyRemedy  = "leave out cilium_kube_proxy_replacement (the module's kube_proxy) for this cluster, or set cni to cilium"
)
