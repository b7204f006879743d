// Package steps composes changes.
package steps

import (
	"context"
	"errors"

	"example.com/runner/runner"
)

// Later is a change whose details are known only when those before it have been applied.
func Later(summary string, plan func(context.Context, runner.Reader) ([]runner.Change, error)) runner.Change {
	return runner.Change{Summary: summary, Apply: func(ctx context.Context, h runner.Writer) error {
		changes, err := plan(ctx, h.Reader)
		if err != nil {
			return err
		}
		return Apply(ctx, h, changes...)
	}}
}

// Apply applies changes in order, as one. It returns runner.ErrUnchanged if none altered anything.
func Apply(ctx context.Context, h runner.Writer, changes ...runner.Change) error {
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
