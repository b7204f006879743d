// Package steps composes changes.
package steps

import (
	"cmp"
	"context"
	"errors"
	"time"

	"example.com/runner/runner"
)

// AsOne applies changes in order, as the last act of another change's Apply: it returns
// runner.ErrUnchanged if none of them altered anything.
func AsOne(ctx context.Context, h runner.Writer, changes ...runner.Change) error {
	outcome := runner.ErrUnchanged
	for _, change := range changes {
		if err := change.Apply(ctx, h); err == nil {
			outcome = nil
		} else if !errors.Is(err, runner.ErrUnchanged) {
			return err
		}
	}
	return outcome
}

// Apply is AsOne for a caller that goes on afterwards: it returns only failures.
func Apply(ctx context.Context, h runner.Writer, changes ...runner.Change) error {
	if err := AsOne(ctx, h, changes...); !errors.Is(err, runner.ErrUnchanged) {
		return err
	}
	return nil
}

// Later is a change whose details are known only when those before it have been applied.
func Later(summary string, plan func(context.Context, runner.Reader) ([]runner.Change, error)) runner.Change {
	return runner.Change{Summary: summary, Apply: func(ctx context.Context, h runner.Writer) error {
		changes, err := plan(ctx, h.Reader)
		if err != nil {
			return err
		}
		return AsOne(ctx, h, changes...)
	}}
}

// Passive makes a change of something that only waits or checks.
func Passive(summary string, wait func(context.Context) error) runner.Change {
	return runner.Change{Summary: summary, Passive: true, Apply: func(ctx context.Context, _ runner.Writer) error {
		return cmp.Or(wait(ctx), runner.ErrUnchanged)
	}}
}

// Until is runner.Until as a passive change.
func Until(timeout time.Duration, what string, probe func(context.Context) error) runner.Change {
	return Passive("wait for "+what, func(ctx context.Context) error { return runner.Until(ctx, timeout, what, probe) })
}

// Within gives a change a time limit.
func Within(timeout time.Duration, change runner.Change) runner.Change {
	apply := change.Apply
	change.Apply = func(ctx context.Context, h runner.Writer) error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return apply(ctx, h)
	}
	return change
}

// On has a change applied on another host of the inventory than the task's.
func On(host string, change runner.Change) runner.Change {
	apply := change.Apply
	change.Apply = func(ctx context.Context, h runner.Writer) error {
		peer, err := h.Peer(host)
		if err != nil {
			return err
		}
		return apply(ctx, peer)
	}
	return change
}
