package kubeadm

import (
	"context"
	"errors"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// later is a change whose details are known only when those before it have been applied.
func later(summary string, plan func(context.Context, runner.Reader) ([]runner.Change, error)) runner.Change {
	return runner.Change{Summary: summary, Apply: func(ctx context.Context, h runner.Writer) error {
		changes, err := plan(ctx, h.Reader)
		if err == nil && len(changes) == 0 {
			return runner.ErrUnchanged
		} else if err != nil {
			return err
		}
		return apply(ctx, h, changes...)
	}}
}

func apply(ctx context.Context, h runner.Writer, changes ...runner.Change) error {
	for _, change := range changes {
		if err := change.Apply(ctx, h); err != nil && !errors.Is(err, runner.ErrUnchanged) {
			return err
		}
	}
	return nil
}

func ensure(ctx context.Context, h runner.Writer, wants ...hostfs.Want) error {
	changes, err := hostfs.Ensure(ctx, h.Reader, wants...)
	if err != nil {
		return err
	}
	return apply(ctx, h, changes...)
}
