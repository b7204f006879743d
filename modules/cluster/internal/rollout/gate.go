package rollout

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"example.com/runner/internal/sleep"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/modules/internal/parallel"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

type gateArgs struct {
	nodeArgs
	Timeout time.Duration `yaml:"timeout" var:"rollout_gate_timeout"`
	Soak    time.Duration `yaml:"soak" var:"rollout_soak"`
}

// planGate comes before the mark is removed, so every later run meets a failed gate again.
func planGate(_ context.Context, h runner.Reader, a gateArgs) (plan runner.Plan, err error) {
	var t turn
	if _, err := h.Var(turnFact, &t); err != nil {
		return plan, err
	}
	var gate []runner.Change
	if t.Wait != waitNone && a.Timeout > 0 {
		what := "the workloads of node " + t.Node
		gate = append(gate, steps.Passive("wait for "+what, func(ctx context.Context) error {
			return runner.Hint(runner.Until(ctx, a.Timeout, what, func(ctx context.Context) error { return a.check(ctx, h, t) }),
				"repair that and run this again, which finishes the node's turn first; to go on regardless, add -e rollout_gate_timeout=0")
		}))
	}
	if plan.Add(gate...); a.Soak > 0 {
		plan.Add(steps.Passive(fmt.Sprint("soak for ", a.Soak), func(ctx context.Context) error {
			runner.Progress(ctx, "soaking until %s", time.Now().Add(a.Soak).Format(time.TimeOnly))
			return sleep.For(ctx, a.Soak)
		}))
		plan.Add(gate...)
	}
	return plan, nil
}

// check names what is less available than before the turn.
func (a gateArgs) check(ctx context.Context, h runner.Reader, t turn) error {
	lacks, err := a.lacks(ctx, h, t)
	if err != nil && !kubeapi.Awaited(err) {
		return runner.Permanent(err)
	}
	return cmp.Or(err, kubeapi.Lacking(lacks))
}

func (a gateArgs) lacks(ctx context.Context, h runner.Reader, t turn) (lacks []string, err error) {
	f, err := a.find(ctx, h)
	if f.node == nil {
		return nil, cmp.Or(err, f.missing().Deferred)
	}
	if t.Wait == waitReady && !kubeapi.NodeReady(f.node) {
		lacks = append(lacks, "the node is not Ready")
	}
	before, err := storedBaseline(f.node)
	if err != nil || len(before.Workloads) == 0 {
		return lacks, err
	}
	pods, err := f.pods(ctx)
	if err != nil {
		return nil, err
	}
	found, failures := make([]string, len(before.Workloads)), make([]error, len(before.Workloads))
	parallel.Each(before.Workloads, concurrentReads, func(i int, w workload) {
		now, err := readWorkload(ctx, f.client, w.Ref)
		found[i], failures[i] = w.lack(now, pods), err
	})
	if lacks = append(lacks, lists.Where(found, func(lack string) bool { return lack != "" })...); len(lacks) > 0 && f.node.Spec.Unschedulable {
		lacks = append(lacks, "the node keeps a cordon that is not runner's")
	}
	return lacks, cmp.Or(failures...)
}
