// Package kubeadm holds the modules that install Kubernetes with kubeadm.
package kubeadm

import (
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

// Modules lists this family.
func Modules() []runner.Module {
	return cluster.WithSpec(
		runner.NewModule("kubeadm_install", "Make the host a control plane node or a worker of a kubeadm cluster, with containerd.", planInstall).Returning(installValues{}),
	)
}
