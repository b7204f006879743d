package status

import (
	"context"
	"errors"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/addons"
	"example.com/runner/modules/cluster/internal/cni"
	"example.com/runner/modules/cluster/internal/kubeapi"
)

// contents is what the API says.
type contents struct {
	nodes    reading[map[string]*corev1.Node]
	networks reading[[]cni.Agents]
	addons   reading[[]addons.Standing]
	runs     reading[[]run]
	// kubeProxy is nil where no DaemonSet runs it.
	kubeProxy reading[*appsv1.DaemonSet]
	// wantedAddons is from the inventory, but depends on the nodes' architectures.
	wantedAddons reading[map[string]string]
}

// errNoAPI needs no report of its own: each server's says why.
var errNoAPI = errors.New("no API is ready")

func (s *survey) readNodes(ctx context.Context) (c contents) {
	if api := s.api(); api != nil {
		c.nodes = listNodes(ctx, api)
	} else if !s.isBlank() {
		c.nodes.err, c.networks.err, c.addons.err, c.runs.err = errNoAPI, errNoAPI, errNoAPI, errNoAPI
	}
	return c
}

func listNodes(ctx context.Context, api *kubeapi.Client) reading[map[string]*corev1.Node] {
	return within(ctx, func() (map[string]*corev1.Node, error) { return api.Nodes(ctx) })
}

func (c *contents) readWorkloads(ctx context.Context, api *kubeapi.Client) {
	var reads sync.WaitGroup
	reads.Go(func() { c.networks = within(ctx, func() ([]cni.Agents, error) { return cni.ReadAgents(ctx, api) }) })
	reads.Go(func() {
		c.kubeProxy = within(ctx, func() (*appsv1.DaemonSet, error) {
			return kubeapi.Found(api.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{}))
		})
	})
	c.addons = within(ctx, func() ([]addons.Standing, error) { return addons.ReadStandings(ctx, api, c.wantedAddons.value) })
	reads.Wait()
}
