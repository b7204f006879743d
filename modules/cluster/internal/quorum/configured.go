package quorum

import (
	"context"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// ConfiguredWithoutAPI reports whether a server's own settings turn its API server off.
func ConfiguredWithoutAPI(ctx context.Context, h runner.Reader, d cluster.Distribution, unit units.State) (bool, error) {
	l, err := findLayout(ctx, h, d, unit)
	return l.withoutAPI, err
}
