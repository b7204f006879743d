package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"example.com/runner/runner"
)

// safeguard is a task of the shipped playbooks that must come before some work. A playbook without it needs none.
type safeguard struct{ what, role, module string }

var (
	preflightGuard = safeguard{"the preflight checks", "", "fleet_check"}
	surveyGuard    = safeguard{"the survey that decides which nodes are drained", "turn", "turn_survey"}
	snapshotGuard  = safeguard{"the snapshot before an upgrade", "stage", "etcd_snapshot"}
	restoreGuard   = safeguard{"the restore itself", "restore", "cluster_restore"}
)

// RequireSafeguards refuses to disturb a node if the run's flags have left out what must come first.
func RequireSafeguards(h runner.Reader, work string, upgrade bool) error {
	needed := []safeguard{preflightGuard, surveyGuard}
	if upgrade && inGroup(h, Servers) {
		needed = append(needed, snapshotGuard)
	}
	return require(h, work, needed...)
}

func require(h runner.Reader, work string, safeguards ...safeguard) error {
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
	switch {
	case i.Upgrades && i.Role == Server:
		return cmp.Or(require(h, "upgrade the node", restoreGuard, preflightGuard, surveyGuard, snapshotGuard), refuseUnforeseenUpgrade(h))
	case i.Upgrades:
		return cmp.Or(require(h, "upgrade the node", restoreGuard, preflightGuard, surveyGuard), refuseUnforeseenUpgrade(h))
	case i.Restarts:
		return require(h, "restart the node", restoreGuard, preflightGuard, surveyGuard)
	}
	return require(h, "install the node", restoreGuard)
}

// refuseUnforeseenUpgrade is for a role that was edited to give the installer a version which the survey has not seen.
func refuseUnforeseenUpgrade(h runner.Reader) error {
	var roles []string
	var survey struct {
		Surveyed bool         `yaml:"surveyed"`
		Upgrade  bool         `yaml:"upgrade"`
		Others   *runner.Dict `yaml:",inline"`
	}
	if _, err := h.Var("ansible_parent_role_names", &roles); err != nil || !slices.Contains(roles, "node") {
		return err
	}
	if _, err := h.Var("node_survey", &survey); err != nil || !survey.Surveyed || survey.Upgrade {
		return err
	}
	return runner.Hint(errors.New("this task would upgrade the node without a drain or a snapshot, since the survey found no upgrade"),
		"set version in the inventory, and not in the role")
}
