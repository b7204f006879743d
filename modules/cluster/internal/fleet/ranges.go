package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
)

// checkRanges holds the first server's ranges, which are the cluster's, against every node.
func (f *findings) checkRanges(all nodes) {
	if len(all) == 0 {
		return
	}
	first := all[0]
	defaults := cluster.DistributionName(first.distribution).Traits()
	pods, podErr := cluster.ParseRanges("cluster_cidr", cmp.Or(strings.Join(first.podCIDR, ","), defaults.PodRange))
	services, serviceErr := cluster.ParseRanges("service_cidr", cmp.Or(strings.Join(first.serviceCIDR, ","), defaults.ServiceRange))
	f.refusals = append(f.refusals, diag.Split(errors.Join(podErr, serviceErr, cluster.CheckDisjoint("pod range", pods, "service range", services)))...)

	// Nodes on one network share a finding, which is then said once.
	type overlap struct{ cause, remedy string }
	var overlaps grouping[overlap, *node]
	for _, n := range all {
		for _, err := range diag.Split(errors.Join(n.network.CheckRanges("pod range", pods), n.network.CheckRanges("service range", services))) {
			overlaps.add(overlap{err.Error(), diag.HintOf(err)}, n)
		}
	}
	for found, some := range overlaps.all {
		// A cluster's ranges cannot be changed, so refusing a node that is in it would only bar its upkeep.
		joining := nodes(some).where(func(n *node) bool { return !n.established })
		f.add(joining.anyInRun(), fmt.Sprintf("%s: %s", nodes(some), found.cause), found.remedy)
	}
}
