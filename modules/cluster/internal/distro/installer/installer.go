// Package installer holds the steps that the installers of all distributions take alike.
package installer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/egress"
	"example.com/runner/runner"
)

// Changes are a plan in the making.
type Changes []runner.Change

// Add appends changes.
func (c *Changes) Add(changes ...runner.Change) { *c = append(*c, changes...) }

// Take appends what a planner returned, and passes its error on.
func (c *Changes) Take(changes []runner.Change, err error) error {
	c.Add(changes...)
	return err
}

// PlanTrust reads the proxy settings, and plans their CAs. It asks the host only if that has, or has had, any of ours.
func (c *Changes) PlanTrust(ctx context.Context, h runner.Reader, had bool) (egress.Settings, error) {
	settings, err := egress.Read(ctx, h)
	if err != nil || len(settings.Authorities) == 0 && !had {
		return settings, err
	}
	return settings, c.Take(settings.PlanTrust(ctx, h))
}

// FeatureGates is the value of the flag feature-gates.
func FeatureGates(gates map[string]bool) string {
	var pairs []string
	for _, gate := range slices.Sorted(maps.Keys(gates)) {
		pairs = append(pairs, fmt.Sprintf("%s=%t", gate, gates[gate]))
	}
	return strings.Join(pairs, ",")
}

// ImageDigests reads what "ctr images list" prints, by each image's name.
func ImageDigests(listing string) map[string]string {
	digests := map[string]string{}
	for line := range strings.Lines(listing) {
		if words := strings.Fields(line); len(words) > 2 {
			digests[words[0]] = words[2]
		}
	}
	return digests
}

// ReadNetwork warns of a host without the ip command, whose network is then not known.
func ReadNetwork(ctx context.Context, h runner.Reader) (network cluster.Network, known bool, err error) {
	if network, err = cluster.ReadNetwork(ctx, h); errors.Is(err, cluster.ErrNoIPTool) {
		h.Warn("whether the cluster's ranges overlap this host's networks is unchecked: %v", err)
		return network, false, nil
	}
	return network, err == nil, err
}
