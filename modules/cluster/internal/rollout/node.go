package rollout

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

const controlPlaneLabel = "node-role.kubernetes.io/control-plane"

type nodeArgs struct {
	kubeapi.Args
	NodeName string `yaml:"node_name" doc:"The node's name in Kubernetes. Default: the host's variable node_name, else its name in the inventory."`
}

// nodeName is given, or else the host's own.
func nodeName(h runner.Reader, given string) (string, error) {
	if given == "" {
		if _, err := h.Var("node_name", &given); err != nil {
			return "", err
		}
	}
	return cluster.NodeName(given, h.Name())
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
	if f.name, err = nodeName(h, a.NodeName); err != nil {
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

// readiness is Unknown once the kubelet has fallen silent, and empty before its first report.
func readiness(node *corev1.Node) corev1.ConditionStatus {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status
		}
	}
	return ""
}

func isReady(node *corev1.Node) bool { return readiness(node) == corev1.ConditionTrue }

// runningVersion is zero until the kubelet has reported.
func runningVersion(node *corev1.Node) versions.Version {
	running, _ := versions.Find(node.Status.NodeInfo.KubeletVersion)
	return running
}

func isControlPlane(node *corev1.Node) bool {
	_, labelled := node.Labels[controlPlaneLabel]
	return labelled
}

type infoValues struct {
	Registered       bool   `yaml:"registered"`
	Ready            bool   `yaml:"ready"`
	Version          string `yaml:"version"`
	Cordoned         bool   `yaml:"cordoned"`
	OwnCordon        bool   `yaml:"own_cordon"`
	LoneControlPlane bool   `yaml:"lone_control_plane"`
}

func planInfo(ctx context.Context, h runner.Reader, a nodeArgs) (runner.Plan, error) {
	f, err := a.find(ctx, h)
	if err != nil {
		return kubeapi.Defer(err)
	} else if f.node == nil {
		return runner.Plan{Values: infoValues{}}, nil
	}
	info := infoValues{Registered: true, Ready: isReady(f.node), Version: f.node.Status.NodeInfo.KubeletVersion,
		Cordoned: f.node.Spec.Unschedulable, OwnCordon: ownCordon(f.node)}
	if isControlPlane(f.node) {
		all, err := f.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: controlPlaneLabel})
		if err != nil {
			return kubeapi.Defer(explainOutage(err, "list the control plane's nodes"))
		}
		info.LoneControlPlane = len(all.Items) == 1
	}
	return runner.Plan{Values: info}, nil
}

// requireSafeguards is for the first step of a turn, so that a node is not drained for work that will be refused.
func requireSafeguards(h runner.Reader, work string) error {
	needed := []cluster.Safeguard{cluster.Preflight, cluster.Survey}
	if slices.Contains(h.Group(cluster.Servers), h.Name()) {
		needed = append(needed, cluster.Snapshot)
	}
	return cluster.Require(h, work, needed...)
}
