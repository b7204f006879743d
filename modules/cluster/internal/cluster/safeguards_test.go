package cluster_test

import (
	"context"
	"testing"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

func TestAnUpgradeNeedsTheSafeguardsThatThePlaybookHas(t *testing.T) {
	nothing := func(context.Context, runner.Reader, struct{}) (runner.Plan, error) { return runner.Plan{}, nil }
	upgrade := func(_ context.Context, h runner.Reader, _ struct{}) (runner.Plan, error) {
		return runner.Plan{}, cluster.Install{Role: cluster.Server, Upgrades: true}.RequireSafeguards(h)
	}
	for name, c := range map[string]struct {
		tags, skip    []string
		startAt, want string
	}{
		"a whole run":                {},
		"the phases that it needs":   {tags: []string{"first", "upgrade"}},
		"a task of the user's own":   {skip: []string{"mine"}},
		"a start at the first check": {startAt: "Check"},
		"a later start":              {startAt: "Upgrade", want: "without the preflight checks"},
		"no task tagged always":      {skip: []string{"always"}, want: "without the preflight checks"},
		"one of the snapshot's tags": {skip: []string{"extra"}, want: "without the snapshot"},
		"only the upgrade":           {tags: []string{"upgrade"}, want: "without the snapshot"},
	} {
		t.Run(name, func(t *testing.T) {
			p := playtest.Local(t, runner.NewModule("fleet_check", "", nothing), runner.NewModule("etcd_snapshot", "", nothing),
				runner.NewModule("upgrade", "", upgrade))
			p.Write("roles/stage/tasks/main.yaml", "- {etcd_snapshot: , tags: [first, extra]}")
			p.Options.Tags, p.Options.SkipTags, p.Options.StartAtTask = c.tags, c.skip, c.startAt
			outcome := p.Run(playtest.Tasks(`- {name: Check, fleet_check: , tags: always}
- import_role: {name: stage}
- {etcd_snapshot: , tags: mine}
- {name: Upgrade, upgrade: , tags: upgrade}`))
			if c.want == "" {
				outcome.WantOK()
			} else {
				outcome.WantFailed(c.want)
			}
		})
	}
}
