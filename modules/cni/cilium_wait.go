package cni

import (
	"context"
	"slices"
	"time"

	"example.com/runner/modules/internal/kubeapi"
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
	return runner.Change{Summary: "wait for Cilium", Passive: true, Apply: func(ctx context.Context, _ runner.Writer) error {
		if err := client.WaitRolledOut(ctx, timeout, "Cilium to be ready", workloads); err != nil {
			return err
		}
		return runner.ErrUnchanged
	}}
}
