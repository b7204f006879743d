package rollout

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

type nodeArgs struct {
	kubeapi.Args
	NodeName string `var:"node_name"`
}

// found is a node and its cluster. node is nil if the cluster has none of that name.
type found struct {
	client *kubeapi.Client
	name   string
	node   *corev1.Node
	// overSSH is false with a kubeconfig, whose user may have no login on any host.
	overSSH bool
}

func (a nodeArgs) find(ctx context.Context, h runner.Reader) (f found, err error) {
	f.overSSH = a.Kubeconfig == ""
	if f.name, err = cluster.NodeName(a.NodeName, h.Name()); err != nil {
		return f, err
	}
	if f.client, err = a.Connect(ctx, h); err != nil {
		return f, err
	}
	f.node, err = kubeapi.Found(f.client.CoreV1().Nodes().Get(ctx, f.name, metav1.GetOptions{}))
	return f, explainOutage(err, "read node %s", f.name)
}

func (f found) missing() runner.Plan {
	return runner.Plan{Deferred: runner.Hint(fmt.Errorf("the cluster has no node %s", f.name), "set node_name to the name that it has")}
}

func isControlPlane(node *corev1.Node) bool { return kubeapi.HasLabel(node, kubeapi.ControlPlaneLabel) }

type infoValues struct {
	Registered       bool   `yaml:"registered"`
	Ready            bool   `yaml:"ready"`
	Version          string `yaml:"version"`
	Cordoned         bool   `yaml:"cordoned"`
	OwnCordon        bool   `yaml:"own_cordon"`
	LoneControlPlane bool   `yaml:"lone_control_plane"`
}

func planInfo(ctx context.Context, h runner.Reader, a nodeArgs) (runner.Plan, error) {
	f, node, err := a.state(ctx, h)
	if err != nil {
		return kubeapi.Defer(err)
	} else if f.node == nil {
		return runner.Plan{Values: infoValues{}}, nil
	}
	return runner.Plan{Values: infoValues{Registered: true, Ready: node.ready, Version: f.node.Status.NodeInfo.KubeletVersion,
		Cordoned: f.node.Spec.Unschedulable, OwnCordon: ownCordon(f.node), LoneControlPlane: node.lone}}, nil
}

// state is zero with an error.
func (a nodeArgs) state(ctx context.Context, h runner.Reader) (found, nodeState, error) {
	f, err := a.find(ctx, h)
	if f.node == nil {
		return f, nodeState{seen: err == nil}, err
	}
	node := nodeState{seen: true, registered: true, ready: kubeapi.NodeReady(f.node), unfinished: hasUnfinishedTurn(f.node), markedWait: markedWait(f.node)}
	if isControlPlane(f.node) {
		all, err := f.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: kubeapi.ControlPlaneLabel})
		if err != nil {
			return f, nodeState{}, explainOutage(err, "list the control plane's nodes")
		}
		node.lone = len(all.Items) == 1
	}
	return f, node, nil
}
