// Package modules lists the built-in modules.
package modules

import (
	"context"
	"slices"

	"example.com/runner/modules/addons"
	"example.com/runner/modules/cni"
	"example.com/runner/modules/fleet"
	"example.com/runner/modules/generic"
	"example.com/runner/modules/gpu"
	"example.com/runner/modules/internal/bundle"
	"example.com/runner/modules/internal/quorum"
	"example.com/runner/modules/k8s"
	"example.com/runner/modules/kube"
	"example.com/runner/modules/kubeadm"
	"example.com/runner/modules/lifecycle"
	"example.com/runner/modules/loadbalancer"
	"example.com/runner/modules/node"
	"example.com/runner/modules/rancher"
	"example.com/runner/modules/registration"
	"example.com/runner/modules/rollout"
	"example.com/runner/modules/status"
	"example.com/runner/runner"
)

// All returns every built-in module. Those that only steer a run, such as set_fact and
// debug, belong to the engine and are always there.
func All() []runner.Module {
	return slices.Concat(
		generic.Modules(),
		node.Modules(),
		fleet.Modules(),
		rancher.Modules(),
		kubeadm.Modules(),
		kube.Modules(),
		k8s.Modules(),
		cni.Modules(),
		addons.Modules(),
		registration.Modules(),
		loadbalancer.Modules(),
		gpu.Modules(),
		rollout.Modules(),
		lifecycle.Modules(),
		bundle.Modules(slices.Concat(rancher.Needs(), kubeadm.Needs(), cni.Needs(), loadbalancer.Needs(), addons.Needs(), gpu.Needs(), k8s.Needs())),
		status.Modules(),
	)
}

// VerifyBundle reads every file of the bundle in a folder, and describes the bundle if all are as its manifest says.
func VerifyBundle(ctx context.Context, folder string) (summary []string, err error) {
	return bundle.Verify(ctx, folder)
}

// QuorumGuard is the guard for runner.Options that keeps a k3s, RKE2 or kubeadm cluster's etcd in
// quorum. With allowLoss its refusals are warnings, and servers still take turns.
func QuorumGuard(allowLoss bool) runner.Guard { return quorum.New(allowLoss) }
