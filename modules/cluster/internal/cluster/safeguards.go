package cluster

import (
	"fmt"

	"example.com/runner/runner"
)

// Safeguard is a task of the shipped roles that must come before some work. A playbook without it needs none.
type Safeguard struct{ what, role, module string }

// The safeguards.
var (
	Preflight = Safeguard{"the preflight checks", "preflight", "fleet_check"}
	Survey    = Safeguard{"the survey that decides which nodes are drained", "rollout", "node_info"}
	Snapshot  = Safeguard{"the snapshot before an upgrade", "rollout", "etcd_snapshot"}
	Restore   = Safeguard{"the restore itself", "restore", "cluster_restore"}
)

// Require refuses work if the run's flags have left out one of its safeguards.
func Require(h runner.Reader, work string, safeguards ...Safeguard) error {
	for _, s := range safeguards {
		if h.LeftOut(s.role, s.module) {
			return runner.Hint(fmt.Errorf("this run would %s without %s, which --start-at-task, --skip-tags or --tags left out", work, s.what),
				"run the whole playbook, which repeats nothing that is done; --limit chooses hosts")
		}
	}
	return nil
}

// Install is what an installer is about to do to a node.
type Install struct {
	Role Role
	// Restarts means that a node in service is restarted, now or by a handler.
	Restarts, Upgrades bool
}

// RequireSafeguards refuses an install whose safeguards were left out.
func (i Install) RequireSafeguards(h runner.Reader) error {
	work, needed := "install the node", []Safeguard{Restore}
	if i.Restarts {
		work, needed = "restart the node", append(needed, Preflight, Survey)
	}
	if i.Upgrades {
		work, needed = "upgrade the node", append(needed, Preflight, Survey)
	}
	if i.Upgrades && i.Role == Server {
		needed = append(needed, Snapshot)
	}
	return Require(h, work, needed...)
}
