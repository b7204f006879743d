package fleet

import (
	"slices"

	"example.com/runner/modules/cluster/internal/ports"
)

// fullMeshLimit is the largest fleet in which every node probes every other.
const fullMeshLimit = 12

// chooseProbes lists the connections to try, each with a host of this run at one end at least.
// Servers come first in stations.
//
// In a large fleet every node still probes every server, but an agent is probed only by one server
// and by the agent before it, so the work grows with the number of nodes and not with its square.
func chooseProbes(stations []*station) (probes []*probe) {
	var agents []*station
	if first := slices.IndexFunc(stations, func(s *station) bool { return !s.server }); first >= 0 {
		agents = stations[first:]
	}
	servers := stations[:len(stations)-len(agents)]
	for i, to := range stations {
		sources := stations
		if nth := i - len(servers); !to.server && len(stations) > fullMeshLimit {
			sources = []*station{agents[(nth+len(agents)-1)%len(agents)]}
			if len(servers) > 0 {
				sources = append(sources, servers[nth%len(servers)])
			}
		}
		for _, from := range sources {
			if from != to && (from.inRun || to.inRun) {
				probes = append(probes, probesBetween(from, to)...)
			}
		}
	}
	return probes
}

func probesBetween(from, to *station) (probes []*probe) {
	for _, need := range to.needs {
		if need.Protocol != "tcp" || need.From == ports.Servers && !from.server {
			continue
		}
		for port := need.First; port <= need.Last; port++ {
			probes = append(probes, &probe{from: from, to: to, port: port, use: need.Use})
		}
	}
	return probes
}
