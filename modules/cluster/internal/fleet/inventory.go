package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
)

const defaultCNI = "cilium"

var knownCNIs = []string{defaultCNI, "calico", "builtin", "none"}

// checkChoices reports whether all hosts name the same known distribution and CNI.
func (f *findings) checkChoices(all nodes) bool {
	distributions := cluster.DistributionName("").Choices()
	before := len(f.refusals)
	if unset := all.where(func(n *node) bool { return n.distribution == "" }); unset != nil {
		f.refuse("distribution is not set for "+unset.String(), "set it in the inventory, for all hosts, to one of: "+strings.Join(distributions, ", "))
	}
	f.checkChoice(all, "distribution", distributions, func(n *node) string { return n.distribution })
	f.checkChoice(all, "cni", knownCNIs, func(n *node) string { return cmp.Or(n.cni, `""`) })
	return len(f.refusals) == before
}

func (f *findings) checkChoice(all nodes, variable string, known []string, of func(*node) string) {
	var chosen []string
	for name, some := range all.by(of) {
		if slices.Contains(known, name) {
			chosen = append(chosen, fmt.Sprintf("%s on %s", name, some))
			continue
		}
		remedy := "choose from: " + strings.Join(known, ", ")
		if nearest := diag.Nearest(name, known); nearest != "" {
			remedy = fmt.Sprintf("did you mean %q?", nearest)
		}
		f.refuse(fmt.Sprintf("%s is %s on %s, which this release cannot install", variable, name, some), remedy)
	}
	if len(chosen) > 1 {
		f.refuse(fmt.Sprintf("the hosts disagree on %s: %s", variable, strings.Join(chosen, "; ")), "set it once, for all hosts")
	}
}

func (f *findings) checkGroups(all nodes) {
	if both := all.where(func(n *node) bool { return n.server && n.agent }); both != nil {
		f.refuse("the groups servers and agents both hold "+both.String(), "list a host in one of them; a server runs pods too")
	}
	f.checkServerRoles(all)
}

// checkReading reports what could not be learned. It never lets that pass for a good result.
func (f *findings) checkReading(all nodes) {
	for _, n := range all {
		for _, mistake := range n.mistakes {
			f.add(n.inRun, fmt.Sprintf("%s: %v", n.host, mistake), cmp.Or(diag.HintOf(mistake), "correct the host's variables"))
		}
		switch {
		case n.unread != nil && n.inRun:
			f.refuse(fmt.Sprintf("%s cannot be checked: %v", n.host, n.unread), cmp.Or(diag.HintOf(n.unread), "bring it back, or leave it out with --limit"))
		case n.unread != nil:
			f.warn("%s is unchecked: %v", n.host, n.unread)
		}
	}
	read := all.where(func(n *node) bool { return n.unread == nil })
	for _, gap := range []struct {
		what, why string
		lacking   func(*node) bool
	}{
		{"machine id", "/etc/machine-id holds none", func(n *node) bool { return n.machineID == "" }},
		{"network", "there is no ip command", func(n *node) bool { return n.noNetwork != nil }},
		{"clock", "date did not tell the time", func(n *node) bool { return n.clock == nil }},
	} {
		if some := read.where(gap.lacking); some != nil {
			f.warn("the %s of %s is unchecked: %s", gap.what, some, gap.why)
		}
	}
	f.checkFounding(all.where(func(n *node) bool { return n.server }))
}

// checkFounding keeps a blank server from founding a second cluster beside one that is only out of sight, or set aside.
func (f *findings) checkFounding(servers nodes) {
	for _, n := range servers.where(func(n *node) bool { return n.unfinishedRestore != "" }) {
		f.refuse("a restore is unfinished on "+n.host+", so this could found an empty cluster",
			"run restore.yaml again; if you have put the old data back instead, delete "+n.unfinishedRestore+" there")
	}
	hidden := servers.where(func(n *node) bool { return n.unread != nil && !n.inRun })
	blank := servers.where(func(n *node) bool { return n.unread == nil && n.inRun })
	if hidden != nil && blank != nil && servers.where(func(n *node) bool { return n.established }) == nil {
		f.refuse(fmt.Sprintf("%s would found a new cluster, while %s cannot be read and may already run one", blank[0].host, hidden),
			"bring that back, or take it out of the group servers if it is gone for good")
	}
}
