package cni

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// networkAgents are the DaemonSets by which pod networks are known.
var networkAgents = map[string]bool{agentName: true, "calico-node": true, "canal": true, "rke2-canal": true, "kube-flannel-ds": true, "weave-net": true}

// refuseOtherNetworks is for a first install: a second pod network would cut new pods off from the running ones.
func refuseOtherNetworks(ctx context.Context, client *kubeapi.Client, newcomer string) error {
	sets, err := client.Metadata.Resource(appsv1.SchemeGroupVersion.WithResource("daemonsets")).List(ctx, metav1.ListOptions{})
	if err != nil {
		return kubeapi.Explain(err, "list the DaemonSets")
	}
	for _, set := range sets.Items {
		if networkAgents[set.Name] {
			return runner.Hint(fmt.Errorf("the cluster already has a pod network, in DaemonSet %s/%s, and %s would be a second", set.Namespace, set.Name, newcomer),
				"set cni to the one that runs, or to none; changing the network takes a new cluster")
		}
	}
	return nil
}
