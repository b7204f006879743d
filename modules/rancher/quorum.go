package rancher

import (
	"context"
	"fmt"
	"strings"
	"time"

	"example.com/runner/runner"
)

// A member that is only slow gets this long before it counts as down.
const quorumPatience = 20 * time.Second

func quorum(members int) int { return members/2 + 1 }

// mayRestart decides for one running member. One or two members lose quorum in any restart,
// so there it is enough that no other is down.
func mayRestart(othersHealthy, othersDown int) bool {
	return othersDown == 0 || othersHealthy >= quorum(1+othersHealthy+othersDown)
}

// stoppedMembers lists the servers without which this one, being started, can have no quorum.
func (n *node) stoppedMembers() peers {
	members := n.peers.members()
	stopped := members.where(func(s peer) bool { return !s.host.unit.Running() })
	others := len(members) + len(n.peers.unknown())
	if !n.host.data.etcd || n.host.serving() || 1+others-len(stopped) >= quorum(1+others) {
		return nil
	}
	return stopped
}

func (n *node) checkQuorum(ctx context.Context) error {
	others := n.survey(ctx, false)
	var down []string
	for _, s := range others.unknown() {
		down = append(down, fmt.Sprintf("%s cannot be asked (%v)", s.name, s.err))
	}
	healthy := 0
	for _, s := range others.members() {
		if !s.host.serving() {
			down = append(down, fmt.Sprintf("on %s, %s", s.name, s.host.unit))
		} else if err := runner.Until(ctx, quorumPatience, s.name+" to be ready", s.api().ready); err != nil {
			down = append(down, err.Error())
		} else {
			healthy++
		}
	}
	if mayRestart(healthy, len(down)) {
		return nil
	}
	return runner.Hint(fmt.Errorf("restarting %s now would cost etcd its quorum: %s", n.host.unit.Name, strings.Join(down, "; ")),
		"bring that server back first, for example by running this playbook with --limit on it")
}

// inTurn runs f while no other server of this run restarts.
func (n *node) inTurn(ctx context.Context, f func() error) error {
	select {
	case n.fleet.restarting <- struct{}{}:
		defer func() { <-n.fleet.restarting }()
		return f()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// checkQuorumEarly refuses before anything is written. It looks again only if the survey showed
// trouble, which may have been another server's turn to restart.
func (n *node) checkQuorumEarly(ctx context.Context) error {
	healthy := len(n.peers.serving())
	if mayRestart(healthy, len(n.peers.members())-healthy+len(n.peers.unknown())) {
		return nil
	}
	return n.inTurn(ctx, func() error { return n.checkQuorum(ctx) })
}

func (n *node) guardQuorum(restart runner.Change) runner.Change {
	apply := restart.Apply
	restart.Apply = func(ctx context.Context, h runner.Writer) error {
		runner.Progress(ctx, "waiting for its turn to restart")
		return n.inTurn(ctx, func() error {
			if err := n.checkQuorum(ctx); err != nil {
				return err
			}
			return apply(ctx, h)
		})
	}
	return restart
}
