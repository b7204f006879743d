package command

import (
	"context"
	"errors"

	"example.com/runner/runner"
)

// stubbornGuard stands in for the quorum guard: it refuses to disrupt the host "server" unless loss is allowed.
type stubbornGuard struct{ allowLoss bool }

func newStubbornGuard(allowLoss bool) runner.Guard { return stubbornGuard{allowLoss} }

func (g stubbornGuard) Check(_ context.Context, h runner.Reader, _ []runner.Disruption) error {
	if g.allowLoss || h.Name() != "server" {
		return nil
	}
	return errors.New("the guard refuses")
}

func (g stubbornGuard) Acquire(ctx context.Context, h runner.Writer, d []runner.Disruption) (func(context.Context, error) error, error) {
	return nil, g.Check(ctx, h.Reader, d)
}
