package fleet

import (
	"cmp"
	"fmt"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/internal/lists"
)

// checkChoices reports whether all hosts name the same known distribution and CNI. A name that is
// not known reads as none, and is among the host's mistakes.
func (f *findings) checkChoices(all nodes) bool {
	before := len(f.refusals)
	if unset := all.where(func(n *node) bool { return n.Distribution == "" && n.mistakes == nil }); unset != nil {
		f.refuse("distribution is not set for "+unset.String(), "set it in the inventory, for all hosts, to one of: "+strings.Join(unset[0].Distribution.Choices(), ", "))
	}
	f.checkChoice(all, "distribution", func(n *node) string { return string(n.Distribution) })
	f.checkChoice(all, "cni", func(n *node) string { return n.CNI })
	return len(f.refusals) == before && all.where(func(n *node) bool { return n.inRun && (n.Distribution == "" || n.CNI == "") }) == nil
}

func (f *findings) checkChoice(all nodes, variable string, of func(*node) string) {
	var chosen []string
	for name, some := range lists.GroupBy(all, of).All {
		chosen = append(chosen, fmt.Sprintf("%s on %s", name, nodes(some)))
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

// addShared says each finding once, for all the hosts that have it.
func (f *findings) addShared(all nodes, findingsOf func(*node) error, grave func(nodes) bool) {
	type finding struct{ cause, remedy string }
	var shared lists.Groups[finding, *node]
	for _, n := range all {
		for _, err := range diag.Split(findingsOf(n)) {
			shared.Add(finding{err.Error(), cmp.Or(diag.HintOf(err), "correct the host's variables")}, n)
		}
	}
	for found, some := range shared.All {
		f.add(grave(some), fmt.Sprintf("%s: %s", nodes(some), found.cause), found.remedy)
	}
}

// checkReading reports what could not be learned. It never lets that pass for a good result.
func (f *findings) checkReading(all nodes) {
	for _, n := range all {
		switch {
		case n.unread != nil && n.inRun:
			f.refuse(fmt.Sprintf("%s cannot be checked: %v", n.host, n.unread), cmp.Or(diag.HintOf(n.unread), "bring it back, or leave it out with --limit"))
		case n.unread != nil:
			f.warn("%s is unchecked: %v", n.host, n.unread)
		}
	}
	f.addShared(all, func(n *node) error { return n.mistakes }, nodes.anyInRun)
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
	f.checkBootstrap(all.where(func(n *node) bool { return n.server }))
}

// checkBootstrap keeps a blank server from founding a second cluster beside one that is only out of sight, or set aside.
func (f *findings) checkBootstrap(servers nodes) {
	for _, n := range servers.where(func(n *node) bool { return n.unfinishedRestore != "" }) {
		f.refuse("a restore is unfinished on "+n.host+", so this could bootstrap an empty cluster",
			"run restore.yaml again; if you have put the old data back instead, delete "+n.unfinishedRestore+" there")
	}
	hidden := servers.where(func(n *node) bool { return n.unread != nil && !n.inRun })
	blank := servers.where(func(n *node) bool { return n.unread == nil && n.inRun })
	if hidden != nil && blank != nil && servers.where(func(n *node) bool { return n.installed }) == nil {
		f.refuse(fmt.Sprintf("%s would bootstrap a new cluster, while %s cannot be read and may already run one", blank[0].host, hidden),
			"bring that back, or take it out of the group servers if it is gone for good")
	}
}
