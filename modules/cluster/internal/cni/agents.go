package cni

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/cluster/internal/versions"
)

// Agents are the pods of one pod network, for runner status.
type Agents struct {
	Network string
	// Version is zero if nothing tells it.
	Version      versions.Version
	Ready, Total int
}

// ReadAgents finds the pod networks that run as a DaemonSet, which those built into k3s and kubeadm do not.
func ReadAgents(ctx context.Context, client *kubeapi.Client) ([]Agents, error) {
	sets, err := client.AppsV1().DaemonSets("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, kubeapi.Explain(err, "list the DaemonSets")
	}
	var found []Agents
	for _, set := range sets.Items {
		if !isNetworkAgent(set.Name) {
			continue
		}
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
	return found, nil
}
