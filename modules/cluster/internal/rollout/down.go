package rollout

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

type skipDownArgs struct {
	nodeArgs
	Skip bool `yaml:"skip" var:"rollout_skip_down"`
}

// planSkipDown runs on every host, so that a refusal names the one that is down and no other.
func planSkipDown(ctx context.Context, h runner.Reader, a skipDownArgs) (runner.Plan, error) {
	isAgent := !slices.Contains(h.Group(cluster.Servers), h.Name())
	if isAgent && a.Skip {
		// The API is asked first, since a dead host takes its whole time-out to say nothing.
		if down, err := a.isNotReady(ctx, h); err != nil {
			return runner.Plan{}, err
		} else if down {
			return a.skip(h, "its Node is not Ready")
		}
	}
	switch _, err := h.Read(ctx, runner.Command{Script: ":"}); {
	case !isAgent || !errors.Is(err, runner.ErrUnreachable):
		return runner.Plan{}, err
	case a.Skip:
		return a.skip(h, "it is unreachable")
	default:
		return runner.Plan{}, runner.Hint(err, "%s; to go on without the agents that are down, set rollout_skip_down: true", cmp.Or(diag.HintOf(err), "bring it back"))
	}
}

func (a skipDownArgs) skip(h runner.Reader, reason string) (runner.Plan, error) {
	name, err := cluster.NodeName(a.NodeName, h.Name())
	p := lockProgress(h)
	defer p.Unlock()
	p.skipped = append(p.skipped, name)
	return runner.Plan{Postponed: &runner.Postponed{Reason: reason}}, err
}

// isNotReady spares a node with an unfinished turn: it may be the turn that left it so, and that is to be finished.
func (a skipDownArgs) isNotReady(ctx context.Context, h runner.Reader) (bool, error) {
	type nodesAtStart kubeapi.Args
	name, nameErr := cluster.NodeName(a.NodeName, h.Name())
	nodes, err := runner.Shared(ctx, h, nodesAtStart(a.Args), func() (map[string]*corev1.Node, error) {
		_, nodes, err := a.ListNodes(ctx, h)
		if kubeapi.Awaited(err) {
			return nil, nil
		}
		return nodes, err
	})
	node := nodes[name]
	return node != nil && !kubeapi.NodeReady(node) && !hasUnfinishedTurn(node), cmp.Or(nameErr, err)
}
