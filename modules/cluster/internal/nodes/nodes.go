package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// nodeArgs choose nodes. One task with run_once can serve a fleet with a single list.
type nodeArgs struct {
	kubeapi.Args
	Hosts    []string `yaml:"hosts" doc:"The inventory hosts whose nodes are meant; use it with run_once. Default: the task's host."`
	NodeName string   `yaml:"node_name" doc:"One node, by its name in Kubernetes. Default: each host's variable node_name, else its name in the inventory."`
}

// target is a node, and the host whose variables describe it.
type target struct {
	node string
	host runner.Reader
}

func (a nodeArgs) targets(h runner.Reader) ([]target, error) {
	if a.NodeName != "" {
		if a.Hosts != nil {
			return nil, errors.New("give either hosts or node_name")
		}
		name, err := cluster.NodeName(a.NodeName, "")
		return []target{{name, h}}, err
	}
	hosts := a.Hosts
	if hosts == nil {
		hosts = []string{h.Name()}
	}
	var targets []target
	for _, host := range hosts {
		peer, err := h.Peer(host)
		if err != nil {
			return nil, err
		}
		name, err := cluster.NodeNameOf(peer)
		if err != nil {
			return nil, err
		}
		targets = append(targets, target{name, peer})
	}
	return targets, nil
}

func nodeNames(targets []target) []string {
	names := make([]string, len(targets))
	for i, t := range targets {
		names[i] = t.node
	}
	return names
}

// nodeEdit is what has changed on one node.
type nodeEdit struct {
	before, after []string // for the diff, sorted
	// managed lists what is ours from now on.
	managed []string
}

// nodeSetting is labels or taints: it edits a node, given what an earlier run recorded as ours.
type nodeSetting interface {
	edit(node *corev1.Node, managed []string) nodeEdit
}

// planSetting keeps each node true to a setting: the argument, else its host's variable node_NOUN.
func planSetting[S nodeSetting](ctx context.Context, h runner.Reader, a nodeArgs, noun string, given *S) (runner.Plan, error) {
	targets, err := a.targets(h)
	if err != nil {
		return runner.Plan{}, err
	}
	settings := make([]S, len(targets))
	var findings []error
	for i, t := range targets {
		if given != nil {
			settings[i] = *given
		} else if _, err := t.host.Var("node_"+noun, &settings[i]); err != nil {
			findings = append(findings, fmt.Errorf("%s: %w", t.host.Name(), err))
		}
	}
	if len(findings) > 0 {
		return runner.Plan{}, errors.Join(findings...)
	}
	client, err := a.Connect(ctx, h)
	if err != nil {
		return kubeapi.Defer(err)
	}
	nodes, err := client.Nodes(ctx, nodeNames(targets)...)
	if err != nil {
		return runner.Plan{}, kubeapi.Explain(err, "list the nodes")
	}
	var plan runner.Plan
	var missing []string
	for i, t := range targets {
		node := nodes[t.node]
		if node == nil {
			// A node with nothing to set need not be there yet.
			if len(settings[i].edit(&corev1.Node{}, nil).managed) > 0 {
				missing = append(missing, t.node)
			}
		} else if edit, differs := applySetting(node.DeepCopy(), noun, settings[i]); differs {
			plan.Add(runner.Change{Summary: fmt.Sprintf("set the %s of node %s", noun, t.node), Path: "node " + t.node,
				Before: lines(edit.before), After: lines(edit.after),
				Apply: func(ctx context.Context, _ runner.Writer) error {
					return kubeapi.Explain(patchNode(ctx, client, node, noun, settings[i]), "set the %s of node %s", noun, t.node)
				}})
		}
	}
	if len(missing) > 0 {
		plan.Deferred = runner.Hint(fmt.Errorf("the cluster has no node %s", strings.Join(missing, ", ")), "join it first, or set node_name to the name that it has")
	}
	return plan, nil
}

// applySetting also edits the node's record of what is ours. That travels in the same patch, so the two cannot part.
func applySetting(node *corev1.Node, noun string, setting nodeSetting) (edit nodeEdit, differs bool) {
	annotation := "runner/managed-" + noun
	recorded := node.Annotations[annotation]
	edit = setting.edit(node, strings.Fields(recorded))
	kubeapi.Annotate(node, annotation, strings.Join(edit.managed, " "))
	return edit, !slices.Equal(edit.before, edit.after) || node.Annotations[annotation] != recorded
}

func patchNode(ctx context.Context, client *kubeapi.Client, node *corev1.Node, noun string, setting nodeSetting) error {
	stale := false
	return retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if stale {
			if node, err = client.CoreV1().Nodes().Get(ctx, node.Name, metav1.GetOptions{}); err != nil {
				return err
			}
		}
		stale = true
		return client.PatchNode(ctx, node, func(node *corev1.Node) { applySetting(node, noun, setting) })
	})
}

func lines(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, "\n") + "\n"
}
