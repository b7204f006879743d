package cni

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

// Agents are the pods of one pod network, for runner status.
type Agents struct {
	Network string
	// Version is zero if nothing tells it.
	Version      versions.Version
	Ready, Total int
}

// listAgents finds the pod networks that run as a DaemonSet, which those built into k3s and kubeadm do not.
func listAgents(ctx context.Context, client *kubeapi.Client) ([]appsv1.DaemonSet, error) {
	sets, err := client.AppsV1().DaemonSets("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, kubeapi.Explain(err, "list the DaemonSets")
	}
	known := []string{agentName, "calico-node", "canal", "kube-flannel-ds", "weave-net"}
	for _, d := range cluster.Distributions() {
		known = append(known, d.Traits().BuiltinDaemonSet)
	}
	return slices.DeleteFunc(sets.Items, func(set appsv1.DaemonSet) bool { return !slices.Contains(known, set.Name) }), nil
}

// refuseOtherNetworks is for a first install: a second pod network would cut new pods off from the running ones.
func refuseOtherNetworks(ctx context.Context, client *kubeapi.Client, newcomer string) error {
	sets, err := listAgents(ctx, client)
	if len(sets) == 0 {
		return err
	}
	return runner.Hint(fmt.Errorf("the cluster already has a pod network, in DaemonSet %s/%s, and %s would be a second", sets[0].Namespace, sets[0].Name, newcomer),
		"set cni to the one that runs, or to none; changing the network takes a new cluster")
}

// ReadAgents describes the cluster's pod networks.
func ReadAgents(ctx context.Context, client *kubeapi.Client) (found []Agents, err error) {
	sets, err := listAgents(ctx, client)
	for _, set := range sets {
		a := Agents{Network: strings.TrimSuffix(set.Name, "-node"), Ready: int(set.Status.NumberReady), Total: int(set.Status.DesiredNumberScheduled)}
		a.Version, _ = versions.Find(manifests.ImageTag(set.Spec.Template.Spec.Containers[0].Image)) // a private tag leaves it zero
		if set.Name == agentName {
			release, err := helm.Read(ctx, client, set.Namespace, ciliumRelease)
			if err != nil {
				return nil, err
			}
			a.Version = runningVersion(release, running{version: a.Version})
		}
		found = append(found, a)
	}
	return found, err
}
