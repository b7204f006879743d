// Package cluster lists the modules that build and run Kubernetes clusters.
package cluster

import (
	"context"
	"slices"

	"example.com/runner/modules/cluster/internal/addons"
	"example.com/runner/modules/cluster/internal/bundle"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/cni"
	"example.com/runner/modules/cluster/internal/distro"
	"example.com/runner/modules/cluster/internal/fleet"
	"example.com/runner/modules/cluster/internal/gpu"
	"example.com/runner/modules/cluster/internal/lifecycle"
	"example.com/runner/modules/cluster/internal/loadbalancer"
	"example.com/runner/modules/cluster/internal/nodes"
	"example.com/runner/modules/cluster/internal/objects"
	"example.com/runner/modules/cluster/internal/prepare"
	"example.com/runner/modules/cluster/internal/quorum"
	"example.com/runner/modules/cluster/internal/registration"
	"example.com/runner/modules/cluster/internal/rollout"
	"example.com/runner/modules/cluster/internal/snapshots"
	"example.com/runner/modules/cluster/internal/status"
	"example.com/runner/modules/cluster/internal/velero"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

// Modules lists them all.
func Modules() []runner.Module {
	all := slices.Concat(
		prepare.Modules(),
		fleet.Modules(),
		distro.Modules(),
		nodes.Modules(),
		objects.Modules(),
		cni.Modules(),
		addons.Modules(),
		registration.Modules(),
		loadbalancer.Modules(),
		gpu.Modules(),
		rollout.Modules(),
		snapshots.Modules(),
		lifecycle.Modules(),
		velero.Modules(),
		status.Modules(),
	)
	return cluster.WithSpec(append(all, bundle.Modules(all)...)...)
}

// Distribution is what a new project needs to know of a way to install Kubernetes.
type Distribution struct {
	Name, DefaultVersion string
	// OftenDisabled are bundled components that many clusters leave out.
	OftenDisabled []string
}

// Distributions lists them all. The first is the default.
func Distributions() (all []Distribution) {
	table, _ := versions.Load("", nil) // the built-in table, which a test reads
	for _, name := range cluster.Distributions() {
		all = append(all, Distribution{string(name), table.Kubernetes[name].String(), name.Traits().OftenDisabled})
	}
	return all
}

// VerifyBundle reads every file of the bundle in a folder, and describes the bundle if all are as its manifest says.
func VerifyBundle(ctx context.Context, folder string) (summary []string, err error) {
	return bundle.Verify(ctx, folder)
}

// QuorumGuard is the guard for runner.Options that keeps a cluster's etcd in
// quorum. With allowLoss its refusals are warnings, and servers still take turns.
func QuorumGuard(allowLoss bool) runner.Guard { return quorum.New(allowLoss) }
