// Package quorum keeps a run from costing a cluster's etcd its majority.
package quorum

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/sleep"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/runner"
)

const (
	// defaultPatience outlasts an election, which k3s and RKE2 start after 5 to 10 seconds.
	defaultPatience = 20 * time.Second
	// startPatiences is how many times as long a member gets whose unit is starting.
	startPatiences = 9
	overrideHint   = "--allow-quorum-loss goes on regardless"
)

// Guard lets one server of a cluster be disrupted at a time, and only if etcd can spare it.
type Guard struct {
	allowLoss bool
	// patience is how long a member that may only be slow gets before it counts as not voting.
	patience time.Duration
}

// New makes a guard. With allowLoss, its refusals are warnings; servers still take turns.
func New(allowLoss bool) Guard { return Guard{allowLoss, defaultPatience} }

// clusterLock lets a run disrupt one server of a cluster at a time. Only the holder of turn may use failedServers.
type clusterLock struct {
	turn chan struct{}
	// failedServers are the servers that did not come back, by host.
	failedServers map[string]*server
}

// Check implements runner.Guard.
func (g Guard) Check(ctx context.Context, h runner.Reader, disruptions []runner.Disruption) error {
	s, err := findServer(ctx, h, disruptions)
	if s == nil {
		return g.blind(h, err)
	}
	if _, err := recoveryTime(h); err != nil {
		return err
	}
	_, err = g.judge(ctx, s)
	return err
}

// Acquire implements runner.Guard.
func (g Guard) Acquire(ctx context.Context, h runner.Writer, disruptions []runner.Disruption) (func(context.Context, error) error, error) {
	s, err := findServer(ctx, h.Reader, disruptions)
	if s == nil {
		return nil, g.blind(h.Reader, err)
	}
	timeout, err := recoveryTime(h.Reader)
	if err != nil {
		return nil, err
	}
	type clusterCA string
	r, err := runner.Shared(ctx, h.Reader, clusterCA(s.ca), func() (*clusterLock, error) {
		return &clusterLock{make(chan struct{}, 1), map[string]*server{}}, nil
	})
	if err != nil {
		return nil, err
	}
	runner.Progress(ctx, "waiting for its turn among the servers")
	select {
	case r.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	admitted, err := g.admit(ctx, h, r, s)
	if err != nil || admitted.needsOthers {
		<-r.turn
		return nil, err
	}
	return func(ctx context.Context, failure error) error {
		defer func() { <-r.turn }()
		if failure != nil {
			timeout = min(timeout, g.patience) // the change has done its own waiting
		}
		err := s.await(ctx, timeout, admitted.returns)
		if err != nil {
			r.failedServers[h.Name()] = s
		}
		return err
	}, nil
}

// admission is the terms on which a server is disrupted.
type admission struct {
	// returns means that it is to be healthy afterwards.
	returns bool
	// needsOthers means that it cannot return before others do, so it must not keep them waiting.
	needsOthers bool
}

func (g Guard) admit(ctx context.Context, h runner.Writer, r *clusterLock, s *server) (admission, error) {
	for _, host := range slices.Sorted(maps.Keys(r.failedServers)) {
		if host == h.Name() {
			continue
		}
		if err := r.failedServers[host].healthy(ctx); err == nil {
			delete(r.failedServers, host)
		} else if err := g.refuse(h.Reader, fmt.Sprintf("%s did not come back from its turn, so no other server is touched: %v", host, err), "repair "+host+" first"); err != nil {
			return admission{}, err
		}
	}
	if err := s.lockOthers(ctx, h); err != nil {
		return admission{}, err
	}
	return g.judge(ctx, s)
}

func (g Guard) judge(ctx context.Context, s *server) (admission, error) {
	s.warnIfLastAPI(ctx)
	if !s.member {
		if s.alone {
			s.h.Warn("%s is the only server: the API is down until it is back", s.h.Name())
		}
		return admission{returns: s.api != nil && s.askAPI(ctx) == nil}, nil
	}
	seen, v, err := g.settle(ctx, s)
	if err != nil {
		return admission{}, err
	}
	if v.refusal != "" {
		if err := g.refuse(s.h, v.refusal, v.remedy); err != nil {
			return admission{}, err
		}
	} else if v.warning != "" {
		s.h.Warn("%s", v.warning)
	}
	return admission{
		returns:     v.canReturn && meantToReturn(s.disruptions, s.unit, seen.self.health == etcd.Voting),
		needsOthers: seen.quorumIsLost(),
	}, nil
}

// settle looks at etcd until the verdict is beyond doubt, or patience ends.
func (g Guard) settle(ctx context.Context, s *server) (view, verdict, error) {
	for began := time.Now(); ; {
		seen := s.look(ctx)
		v, waited := decide(seen), time.Since(began)
		again := v.doubtful && waited < g.patience || seen.awaitsStarter() && waited < startPatiences*g.patience
		if !again || ctx.Err() != nil {
			return seen, v, context.Cause(ctx)
		}
		runner.Progress(ctx, "waiting for etcd to settle: %s", seen.troubles())
		_ = sleep.For(ctx, time.Second) // the next round ends with the context
	}
}

func (g Guard) refuse(h runner.Reader, cause, remedy string) error {
	if g.allowLoss {
		h.Warn("going on, as quorum loss is allowed: %s", cause)
		return nil
	}
	return runner.Hint(errors.New(cause), "%s; %s", remedy, overrideHint)
}

// blind handles a host of which it cannot be told whether it is a member.
func (g Guard) blind(h runner.Reader, err error) error {
	if err == nil || errors.Is(err, runner.ErrUnreachable) || errors.Is(err, context.Canceled) {
		return err
	}
	remedy := cmp.Or(diag.HintOf(err), "see that the login may read the server's files as root")
	return g.refuse(h, fmt.Sprintf("whether etcd can spare %s is unknown: %v", h.Name(), err), remedy)
}

func recoveryTime(h runner.Reader) (time.Duration, error) {
	spec, err := cluster.SpecOf(h, "server_recovery_timeout")
	return spec.Rollout.RecoveryTimeout, err
}
