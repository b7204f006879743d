package rollout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/lists"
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
func unfinishedBesides(h runner.Reader, nodes map[string]*corev1.Node, hosts []string) string {
	own := cluster.HostsByNodeName(h, hosts)
	return strings.Join(lists.Where(slices.Sorted(maps.Keys(nodes)), func(name string) bool { return own[name] == "" && hasUnfinishedTurn(nodes[name]) }), ", ")
}

// mark notes the turn on the Node, with what its gate is to wait for.
func (f found) mark(ctx context.Context, h runner.Writer, t turn) error {
	var workloads []workload
	earlier, err := storedBaseline(f.node)
	if err != nil {
		return err
	}
	err = runner.Until(ctx, patchPatience, "the Kubernetes API", func(ctx context.Context) (err error) {
		workloads, err = f.readWorkloads(ctx)
		return retryOutage(err, "read the workloads")
	})
	if err != nil {
		return err
	}
	return f.edit(ctx, h, func(node *corev1.Node) {
		kubeapi.Annotate(node, turnAnnotation, notePrefix+h.RunID()+" wait="+t.Wait)
		kubeapi.Annotate(node, baselineAnnotation, earlier.with(workloads))
		noteUpgrade(node, t.request)
	})
}

func (f found) unmark(ctx context.Context, h runner.Writer) error {
	return f.edit(ctx, h, func(node *corev1.Node) {
		delete(node.Annotations, turnAnnotation)
		delete(node.Annotations, baselineAnnotation)
	})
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
	var batch []string
	var checking bool
	_, batchErr := h.Var("ansible_play_batch", &batch)
	_, checkErr := h.Var("ansible_check_mode", &checking)
	if err = cmp.Or(err, batchErr, checkErr); err == nil && !surveyed.Surveyed && node.seen && !node.unfinished {
		err = refuseAheadOfUnfinished(ctx, h, f.client, batch)
	}
	if err != nil {
		return runner.Plan{}, err
	}
	t.Surveyed, t.Due = asSurveyed, true
	plan, server := withFact(turnFact, t), isServer(h)
	// A turn that has begun is always finished, since its node may be out of service.
	if !checking && !node.unfinished {
		p := lockProgress(h)
		defer p.Unlock()
		if stop, err := p.admit(ctx, h, batch, server); stop != nil || err != nil {
			return runner.Plan{Postponed: stop}, err
		}
	}
	if !node.seen {
		h.Warn("the API does not answer, so the turn of %s is not marked on its Node", h.Name())
		f.client = nil
	}
	plan.Add(runner.Change{Summary: "begin the turn of node " + t.Node, Passive: !node.registered, Apply: func(ctx context.Context, h runner.Writer) error {
		p := lockProgress(h.Reader)
		err := p.begin(ctx, h.Reader, f.client, server, len(batch))
		if p.Unlock(); err != nil || !node.registered {
			return cmp.Or(err, runner.ErrUnchanged)
		}
		return f.mark(ctx, h, t)
	}})
	return plan, nil
}

func isServer(h runner.Reader) bool { return slices.Contains(h.Group(cluster.Servers), h.Name()) }

// refuseAheadOfUnfinished is for a playbook without a survey, which cannot put the unfinished turns first.
func refuseAheadOfUnfinished(ctx context.Context, h runner.Reader, client *kubeapi.Client, batch []string) error {
	nodes, err := client.Nodes(ctx)
	others := unfinishedBesides(h, nodes, batch)
	if others == "" || err != nil {
		return asOutage(err)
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
	var f found
	if t.Wait != waitNone {
		f, err = a.find(ctx, h)
	}
	if kubeapi.Awaited(err) {
		plan.Deferred = err
		return plan, nil
	}
	marked := f.node != nil && f.node.Annotations[turnAnnotation] != ""
	plan.Add(runner.Change{Summary: "end the turn of node " + t.Node, Passive: !marked, Apply: func(ctx context.Context, h runner.Writer) error {
		p := lockProgress(h.Reader)
		defer p.Unlock()
		if !marked {
			return cmp.Or(p.end(ctx, h.Reader, t.Node, isServer(h.Reader), func() error { return nil }), runner.ErrUnchanged)
		}
		return p.end(ctx, h.Reader, t.Node, isServer(h.Reader), func() error { return f.unmark(ctx, h) })
	}})
	return plan, err
}
