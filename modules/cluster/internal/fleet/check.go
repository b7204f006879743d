package fleet

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/modules/internal/parallel"
	"example.com/runner/runner"
)

type checkArgs struct {
	scope
	MaxClockSkew time.Duration `var:"max_clock_skew"`
}

type checkValues struct {
	// Settled says that all hosts agree on a known distribution and CNI, so their roles can be asked.
	Settled bool `yaml:"settled"`
}

func planFleetCheck(ctx context.Context, h runner.Reader, a checkArgs) (runner.Plan, error) {
	// The tag is on the includes that lead to the install, so skipping it would skip all of that, and end well.
	var skipped []string
	if _, err := h.Var("ansible_skip_tags", &skipped); err != nil {
		return runner.Plan{}, err
	} else if slices.Contains(skipped, "registries") {
		return runner.Plan{}, runner.Hint(errors.New("--skip-tags registries would leave out the whole install"),
			"leave the flag out; registries.yaml changes only if the variable registries does")
	}
	all := lists.Map(a.members(h), func(m member) *node { return &node{member: m} })
	peers := cluster.Peers(h, cluster.ServersFirst(h))
	parallel.Each(all, cluster.Forks(h), func(i int, n *node) { n.survey(ctx, peers[i]) })
	if ctx.Err() != nil {
		return runner.Plan{}, context.Cause(ctx)
	}
	f, settled := judge(all, a.MaxClockSkew)
	return runner.Plan{Values: checkValues{settled}}, f.report(h)
}

func judge(all nodes, maxClockSkew time.Duration) (f findings, settled bool) {
	settled = f.checkChoices(all)
	f.checkGroups(all)
	f.checkReading(all)
	f.checkIdentities(all)
	f.checkVIP(all)
	f.checkRanges(all)
	f.checkClocks(all, maxClockSkew)
	return f, settled
}

// node is what the inventory and the host itself say. What could not be learned is zero.
type node struct {
	member
	cluster.Spec
	mistakes           error // in the host's variables
	unread, noNetwork  error
	name, machineID    string
	address, sshTarget netip.Addr
	network            cluster.Network
	clock              *offset
	// installed means that the host is set up as a node. Whether that is established takes root to tell, and is the installer's concern.
	installed bool
	// unfinishedRestore is the folder of one that has yet to load its snapshot.
	unfinishedRestore string
}

type nodes []*node

func (all nodes) where(holds func(*node) bool) nodes { return lists.Where(all, holds) }

func (all nodes) anyInRun() bool { return all.where(func(n *node) bool { return n.inRun }) != nil }

func (n *node) String() string { return n.host }

func (all nodes) String() string { return list(lists.Strings(all)) }
