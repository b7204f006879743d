package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

const (
	// turnAnnotation is on a node from the first step of its turn to the last, as "format=1 run=ID wait=ready".
	turnAnnotation = "runner/turn"
	// turnFact is the variable that holds a host's present turn.
	turnFact = "node_turn"
)

// hasUnfinishedTurn also counts our cordon, which node_drain sets outside a turn too.
func hasUnfinishedTurn(node *corev1.Node) bool {
	return node.Annotations[turnAnnotation] != "" || ownCordon(node)
}

func markedWait(node *corev1.Node) string {
	for _, wait := range []string{waitReady, waitRegistered} {
		if slices.Contains(strings.Fields(node.Annotations[turnAnnotation]), "wait="+wait) {
			return wait
		}
	}
	return ""
}

// unfinishedBesides names the nodes with an unfinished turn, other than those of these hosts.
func unfinishedBesides(ctx context.Context, h runner.Reader, client *kubeapi.Client, hosts []string) (string, error) {
	nodes, err := client.Nodes(ctx)
	own := cluster.HostsByNodeName(h, hosts)
	maps.DeleteFunc(nodes, func(name string, node *corev1.Node) bool { return own[name] != "" || !hasUnfinishedTurn(node) })
	return strings.Join(slices.Sorted(maps.Keys(nodes)), ", "), asOutage(err)
}

// setMark gives the node a note, or takes it away if note is empty.
func (f found) setMark(summary, note string) runner.Change {
	return runner.Change{Summary: summary + " of node " + f.name, Apply: func(ctx context.Context, h runner.Writer) error {
		return f.edit(ctx, h, func(node *corev1.Node) { kubeapi.Annotate(node, turnAnnotation, note) })
	}}
}

type beginArgs struct {
	nodeArgs
	Work work `yaml:"work" choices:"none,restart,maintenance" doc:"What is to be done to the node. Default: what turn_survey found if the node is due, else maintenance."`
}

func planBegin(ctx context.Context, h runner.Reader, a beginArgs) (runner.Plan, error) {
	var surveyed turn
	if _, err := h.Var(surveyFact, &surveyed); err != nil {
		return runner.Plan{}, err
	}
	r, asSurveyed := request{Work: a.Work}, a.Work == "" && surveyed.Due
	if asSurveyed {
		r = surveyed.request
	} else if a.Work == "" {
		r.Work = maintenance
	}
	if err := cluster.RequireSafeguards(h, "begin the node's turn", r.Upgrade); err != nil {
		return runner.Plan{}, err
	}
	f, node, t, err := a.examine(ctx, h, r)
	if err == nil && surveyed.Seen && !node.seen {
		err = runner.Until(ctx, patchPatience, "the Kubernetes API", func(ctx context.Context) (err error) {
			if f, node, t, err = a.examine(ctx, h, r); err == nil && !node.seen {
				return kubeapi.ErrDown
			}
			return runner.Permanent(err)
		})
	}
	if err == nil && !surveyed.Surveyed && node.seen && !node.unfinished {
		err = refuseAheadOfUnfinished(ctx, h, f.client)
	}
	if err != nil {
		return runner.Plan{}, err
	}
	t.Surveyed, t.Due = asSurveyed, true
	plan := withFact(turnFact, t)
	if node.registered {
		plan.Add(f.setMark("begin the turn", notePrefix+h.RunID()+" wait="+t.Wait))
	} else if !node.seen {
		h.Warn("the API does not answer, so the turn of %s is not marked on its Node", h.Name())
	}
	return plan, nil
}

// refuseAheadOfUnfinished is for a playbook without a survey, which cannot put the unfinished turns first.
func refuseAheadOfUnfinished(ctx context.Context, h runner.Reader, client *kubeapi.Client) error {
	var batch []string
	if _, err := h.Var("ansible_play_batch", &batch); err != nil {
		return err
	}
	others, err := unfinishedBesides(ctx, h, client, batch)
	if others == "" || err != nil {
		return err
	}
	return runner.Hint(fmt.Errorf("these nodes have an unfinished turn: %s", others),
		"finish those first, by running this playbook with --limit on their hosts, or by running site.yaml")
}

func planEnd(ctx context.Context, h runner.Reader, a nodeArgs) (plan runner.Plan, err error) {
	var t, surveyed turn
	if _, err := h.Var(turnFact, &t); err != nil {
		return plan, err
	}
	if _, err := h.Var(surveyFact, &surveyed); err != nil {
		return plan, err
	}
	if t.Surveyed { // so that a later play of this run gives it no second turn
		surveyed.Due = false
		plan = withFact(surveyFact, surveyed)
	}
	if t.Wait == waitNone {
		return plan, nil
	}
	f, err := a.find(ctx, h)
	if kubeapi.Awaited(err) {
		plan.Deferred = err
		return plan, nil
	}
	if err == nil && f.node != nil && f.node.Annotations[turnAnnotation] != "" {
		plan.Add(f.setMark("end the turn", ""))
	}
	return plan, err
}
