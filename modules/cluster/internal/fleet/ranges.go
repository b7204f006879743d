package fleet

import (
	"errors"

	"example.com/runner/internal/diag"
)

// checkRanges holds the first server's ranges, which are the cluster's, against every node.
func (f *findings) checkRanges(all nodes) {
	if len(all) == 0 {
		return
	}
	pods, services, err := all[0].Prefixes(all[0].Distribution)
	f.refusals = append(f.refusals, diag.Split(err)...)
	overlaps := func(n *node) error {
		return errors.Join(n.network.CheckRanges("pod range", pods), n.network.CheckRanges("service range", services))
	}
	// A cluster's ranges cannot be changed, so refusing a node that is in it would only bar its upkeep.
	f.addShared(all, overlaps, func(some nodes) bool { return some.where(func(n *node) bool { return !n.installed }).anyInRun() })
}
