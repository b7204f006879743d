package fleet

import (
	"errors"
	"fmt"

	"example.com/runner/internal/diag"
)

// checkRanges holds the first server's ranges, which are the cluster's, against every node.
func (f *findings) checkRanges(all nodes) {
	if len(all) == 0 {
		return
	}
	pods, services, err := all[0].Prefixes(all[0].Distribution)
	f.refusals = append(f.refusals, diag.Split(err)...)

	var overlaps grouping[finding, *node]
	for _, n := range all {
		for _, err := range diag.Split(errors.Join(n.network.CheckRanges("pod range", pods), n.network.CheckRanges("service range", services))) {
			overlaps.add(finding{err.Error(), diag.HintOf(err)}, n)
		}
	}
	for found, some := range overlaps.all {
		// A cluster's ranges cannot be changed, so refusing a node that is in it would only bar its upkeep.
		joining := nodes(some).where(func(n *node) bool { return !n.installed })
		f.add(joining.anyInRun(), fmt.Sprintf("%s: %s", nodes(some), found.cause), found.remedy)
	}
}
