package kubeadm

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

func (n *node) awaitAPI(ctx context.Context, h runner.Reader) (api *kubeapi.Client, err error) {
	err = runner.Until(ctx, n.args.Timeout, "the Kubernetes API", func(ctx context.Context) (err error) {
		if api, err = kubeapi.Connect(ctx, h); kubeapi.Awaited(err) {
			return err
		}
		return runner.Permanent(err)
	})
	return api, err
}

// readNodes returns this node, and for the built-in network all others too.
func (n *node) readNodes(ctx context.Context, api *kubeapi.Client) (map[string]*corev1.Node, error) {
	names, bridged := []string{n.self.Name}, n.want.Cluster.CNI == builtinCNI
	if bridged {
		names = nil
	}
	nodes, err := api.Nodes(ctx, names...)
	switch own := nodes[n.self.Name]; {
	case err != nil:
		return nil, err
	case own == nil:
		return nil, fmt.Errorf("the cluster has no node %s", n.self.Name)
	case bridged && len(own.Spec.PodCIDRs) == 0:
		return nil, fmt.Errorf("the node %s has been given no part of the pod range %s", n.self.Name, cluster.WithCommas(n.want.Cluster.Pods))
	}
	return nodes, nil
}

// settle waits for the node to register, and then applies planRegistered.
func (n *node) settle(ctx context.Context, h runner.Writer, api *kubeapi.Client) error {
	var nodes map[string]*corev1.Node
	err := runner.Until(ctx, n.args.Timeout, "the node to register", func(ctx context.Context) (err error) {
		nodes, err = n.readNodes(ctx, api)
		return err
	})
	if err != nil {
		return err
	}
	return steps.Later("", func(ctx context.Context, h runner.Reader) ([]runner.Change, error) {
		return n.planRegistered(ctx, h, api, nodes)
	}).Apply(ctx, h)
}

// planRegistered plans what depends on the node's entry in the cluster.
func (n *node) planRegistered(ctx context.Context, h runner.Reader, api *kubeapi.Client, nodes map[string]*corev1.Node) ([]runner.Change, error) {
	var changes []runner.Change
	own := nodes[n.self.Name]
	if n.isServer() && slices.ContainsFunc(own.Spec.Taints, keepsPodsOff) == n.schedulable {
		summary := "keep ordinary pods off " + own.Name
		if n.schedulable {
			summary = "let ordinary pods run on " + own.Name
		}
		changes = append(changes, runner.Change{Summary: summary, Apply: func(ctx context.Context, _ runner.Writer) error {
			return kubeapi.Explain(api.PatchNode(ctx, own, n.setTaint), "%s", summary)
		}})
	}
	proxy, err := n.planKubeProxy(ctx, api)
	if changes = append(changes, proxy...); err != nil || n.want.Cluster.CNI != builtinCNI {
		return changes, err
	}
	network, err := n.planBridge(ctx, h, api, nodes)
	return append(changes, network...), err
}

func keepsPodsOff(taint corev1.Taint) bool {
	return taint.Key == controlPlaneTaint && taint.Effect == corev1.TaintEffectNoSchedule
}

func (n *node) setTaint(own *corev1.Node) {
	if own.Spec.Taints = slices.DeleteFunc(own.Spec.Taints, keepsPodsOff); !n.schedulable {
		own.Spec.Taints = append(own.Spec.Taints, corev1.Taint{Key: controlPlaneTaint, Effect: corev1.TaintEffectNoSchedule})
	}
}
