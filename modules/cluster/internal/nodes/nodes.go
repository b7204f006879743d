package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// nodeArgs choose nodes. One task with run_once can serve a fleet with a single list.
type nodeArgs struct {
	kubeapi.Args
	Hosts    []string `yaml:"hosts" doc:"The inventory hosts whose nodes are meant; use it with run_once. Default: the task's host."`
	NodeName string   `yaml:"node_name" doc:"One node, by its name in Kubernetes. Default: each host's variable node_name, else its name in the inventory."`
}

// targets are the nodes' names, and for each the host whose variables describe it.
func (a nodeArgs) targets(h runner.Reader) (names []string, hosts []runner.Reader, err error) {
	switch {
	case a.NodeName != "" && a.Hosts != nil:
		return nil, nil, errors.New("give either hosts or node_name")
	case a.NodeName != "":
		name, err := cluster.NodeName(a.NodeName, "")
		return []string{name}, []runner.Reader{h}, err
	case a.Hosts == nil:
		a.Hosts = []string{h.Name()}
	}
	for _, host := range a.Hosts {
		peer, err := h.Peer(host)
		if err != nil {
			return nil, nil, err
		}
		name, err := cluster.NodeNameOf(peer)
		if err != nil {
			return nil, nil, err
		}
		names, hosts = append(names, name), append(hosts, peer)
	}
	return names, hosts, nil
}

// nodeEdit is what has changed on one node.
type nodeEdit struct {
	before, after []string // for the diff, sorted
	// managed lists what is ours from now on.
	managed []string
	differs bool
}

// editor gives a node its labels or taints, knowing what an earlier run recorded as ours.
type editor[S any] func(setting S, node *corev1.Node, managed []string) nodeEdit

// planSetting keeps each node true to a setting: the argument, else its host's variable node_NOUN.
func planSetting[S any](ctx context.Context, h runner.Reader, a nodeArgs, noun string, given *S, edit editor[S]) (runner.Plan, error) {
	names, hosts, err := a.targets(h)
	settings := make([]S, len(hosts))
	for i, host := range hosts {
		if given != nil {
			settings[i] = *given
		} else if _, mistake := host.Var("node_"+noun, &settings[i]); mistake != nil {
			err = errors.Join(err, diag.About(host.Name(), mistake))
		}
	}
	if err != nil {
		return runner.Plan{}, err
	}
	client, nodes, err := a.ListNodes(ctx, h, names...)
	if err != nil {
		return kubeapi.Defer(err)
	}
	var plan runner.Plan
	var missing []string
	for i, name := range names {
		apply := func(node *corev1.Node) nodeEdit { return edit.apply(node, noun, settings[i]) }
		if node := nodes[name]; node == nil {
			// A node with nothing to set need not be there yet.
			if apply(&corev1.Node{}).differs {
				missing = append(missing, name)
			}
		} else if done := apply(node.DeepCopy()); done.differs {
			plan.Add(runner.Change{Summary: fmt.Sprintf("set the %s of node %s", noun, name), Path: "node " + name,
				Before: lists.Lines(done.before), After: lists.Lines(done.after),
				Apply: func(ctx context.Context, _ runner.Writer) error {
					return kubeapi.Explain(client.PatchNode(ctx, node, func(node *corev1.Node) { apply(node) }), "set the %s of node %s", noun, name)
				}})
		}
	}
	if len(missing) > 0 {
		plan.Deferred = runner.Hint(fmt.Errorf("the cluster has no node %s", strings.Join(missing, ", ")), "join it first, or set node_name to the name that it has")
	}
	return plan, nil
}

// apply also edits the node's record of what is ours. That travels in the same patch, so the two cannot part.
func (edit editor[S]) apply(node *corev1.Node, noun string, setting S) nodeEdit {
	annotation := "runner/managed-" + noun
	recorded := node.Annotations[annotation]
	done := edit(setting, node, strings.Fields(recorded))
	kubeapi.Annotate(node, annotation, strings.Join(done.managed, " "))
	done.differs = !slices.Equal(done.before, done.after) || node.Annotations[annotation] != recorded
	return done
}
