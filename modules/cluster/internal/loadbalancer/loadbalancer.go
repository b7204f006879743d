// Package loadbalancer holds the modules that give the API and Services addresses on the nodes' network.
package loadbalancer

import "example.com/runner/runner"

// Objects with this label are ours to change and to delete.
const managedByLabel = "app.kubernetes.io/managed-by"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("kube_vip", "Keep the API's floating address on one of the servers with kube-vip, and wait until it answers. Run it on each server.", planVIP),
		runner.NewModule("metallb_install", "Install or upgrade MetalLB with layer 2 pools. It acts on the whole cluster, so use run_once.", planMetalLB).Returning("version"),
	}
}
