// Package cni holds the modules that install the pod network.
package cni

import (
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("cilium_install", "Install or upgrade Cilium from its Helm chart, and wait for it. It acts on the whole cluster, so use run_once.", planCilium).Returning(ciliumValues{}),
		runner.NewModule("calico_install", "Install or upgrade Calico through its operator, and wait for it. It acts on the whole cluster, so use run_once.", planCalico).Returning("version"),
		runner.NewModule("gateway_api_crds", "Install or upgrade the Gateway API's CRDs. It acts on the whole cluster, so use run_once.", kubeapi.Connected(planGatewayCRDs)).Returning("version, channel"),
	}
}
