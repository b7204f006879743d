package cni

import (
	"context"
	"slices"
	"time"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner"
)

// ciliumWorkloads picks what the pod network needs. Hubble's parts may have to wait for other nodes.
func ciliumWorkloads(objects []*kubeapi.Object) []kubeapi.Workload {
	var workloads []kubeapi.Workload
	for _, o := range objects {
		if slices.Contains([]string{"DaemonSet", "Deployment"}, o.GetKind()) && slices.Contains([]string{agentName, envoyName, operatorName}, o.GetName()) {
			workloads = append(workloads, kubeapi.Workload{Kind: o.GetKind(), Namespace: ciliumNamespace, Name: o.GetName()})
		}
	}
	return workloads
}

// waitForCilium is planned for an unchanged release too, which an earlier run may have left rolling.
func waitForCilium(client *kubeapi.Client, timeout time.Duration, workloads []kubeapi.Workload) runner.Change {
	return manifests.Passive("wait for Cilium", func(ctx context.Context) error {
		return client.WaitRolledOut(ctx, timeout, "Cilium to be ready", workloads)
	})
}
