package cni

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// isNetworkAgent reports whether a DaemonSet's name is that of a known pod network.
func isNetworkAgent(name string) bool {
	return slices.Contains([]string{agentName, "calico-node", "canal", "kube-flannel-ds", "weave-net"}, name) ||
		slices.ContainsFunc(cluster.Distributions(), func(d cluster.DistributionName) bool { return d.Traits().BuiltinDaemonSet == name })
}

// refuseOtherNetworks is for a first install: a second pod network would cut new pods off from the running ones.
func refuseOtherNetworks(ctx context.Context, client *kubeapi.Client, newcomer string) error {
	sets, err := client.Metadata.Resource(appsv1.SchemeGroupVersion.WithResource("daemonsets")).List(ctx, metav1.ListOptions{})
	if err != nil {
		return kubeapi.Explain(err, "list the DaemonSets")
	}
	for _, set := range sets.Items {
		if isNetworkAgent(set.Name) {
			return runner.Hint(fmt.Errorf("the cluster already has a pod network, in DaemonSet %s/%s, and %s would be a second", set.Namespace, set.Name, newcomer),
				"set cni to the one that runs, or to none; changing the network takes a new cluster")
		}
	}
	return nil
}
