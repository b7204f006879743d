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

// Draft is a plan in the making. It keeps the planners' errors, so that all refusals are reported together.
type Draft struct {
	Changes []runner.Change
	Err     error
}

// Add appends changes.
func (d *Draft) Add(changes ...runner.Change) { d.Changes = append(d.Changes, changes...) }

// Do adds a change that is one command.
func (d *Draft) Do(summary string, command runner.Command) {
	d.Add(runner.Change{Summary: summary, Apply: func(ctx context.Context, h runner.Writer) error { return h.Do(ctx, command) }})
}

// Take adds what a planner returned, and reports whether that was any change.
func (d *Draft) Take(changes []runner.Change, err error) bool {
	d.Add(changes...)
	d.Failed(err)
	return len(changes) > 0
}

// Failed keeps an error, and reports whether there was one. Those that follow a lost connection add nothing.
func (d *Draft) Failed(err error) bool {
	if err != nil && !errors.Is(d.Err, runner.ErrUnreachable) {
		d.Err = errors.Join(d.Err, err)
	}
	return err != nil
}

// Refuse keeps a refusal with its remedy.
func (d *Draft) Refuse(remedy, format string, args ...any) {
	d.Failed(runner.Hint(fmt.Errorf(format, args...), "%s", remedy))
}

// PlanTrust reads the proxy settings, and plans their CAs. It asks the host only if that has, or has had, any of ours.
func (d *Draft) PlanTrust(ctx context.Context, h runner.Reader, had bool) egress.Settings {
	settings, err := egress.Read(ctx, h)
	if !d.Failed(err) && (len(settings.Authorities) > 0 || had) {
		d.Take(settings.PlanTrust(ctx, h))
	}
	return settings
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
