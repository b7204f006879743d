package quorum

import (
	"context"
	"slices"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/modules/internal/parallel"
	"example.com/runner/runner"
)

// warnIfLastAPI states the outage that etcd's count of members does not show.
func (s *server) warnIfLastAPI(ctx context.Context) {
	if s.api == nil || !cluster.HasDedicatedServers(s.h) || s.askAPI(ctx) != nil {
		return
	}
	ready := parallel.Map(s.peers(cluster.APIServers(s.h)), func(h runner.Reader) bool {
		ctx, cancel := context.WithTimeout(ctx, 4*etcd.ProbeTimeout)
		defer cancel()
		other, _ := findServer(ctx, h, []runner.Disruption{{Action: runner.Disrupt}}) // one that cannot be read is not seen to serve
		return other != nil && other.api != nil && other.ca == s.ca && other.askAPI(ctx) == nil
	})
	if !slices.Contains(ready, true) {
		s.h.Warn("%s runs the only API server that is ready: the API is down until it is back", s.h.Name())
	}
}
