package quorum

import (
	"context"
	"sync"

	"example.com/runner/runner"
)

// Exempt lets one task disrupt its host unguarded. It is for a module whose purpose, confirmed by
// the operator, is to take the cluster down. h is the Reader that the module was given to plan with.
func Exempt(ctx context.Context, h runner.Reader) error {
	exempt, err := exemptions(ctx, h)
	if err == nil {
		exempt.Store(h, true)
	}
	return err
}

// exemptions is keyed by Reader, which stands for one task on one host.
func exemptions(ctx context.Context, h runner.Reader) (*sync.Map, error) {
	return runner.Shared(ctx, h, "quorum exemptions", func() (*sync.Map, error) { return &sync.Map{}, nil })
}

// findGuarded is findServer for a task that is not exempt.
func findGuarded(ctx context.Context, h runner.Reader, disruptions []runner.Disruption) (*server, error) {
	exempt, err := exemptions(ctx, h)
	if err != nil {
		return nil, err
	}
	if _, found := exempt.Load(h); found {
		return nil, nil
	}
	return findServer(ctx, h, disruptions)
}
