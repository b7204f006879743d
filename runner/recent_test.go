package runner_test

import (
	"context"
	"slices"
	"testing"

	"example.com/runner/internal/recent"
	"example.com/runner/runner"
)

func TestRecentReadsNeverLeadToAChange(t *testing.T) {
	type lookArgs struct {
		Change bool `yaml:"change"`
	}
	var seen []string
	var applied string
	look := runner.NewModule("look", "", func(ctx context.Context, h runner.Reader, a lookArgs) (plan runner.Plan, err error) {
		process, err := h.Output(recent.WillDo(ctx), "sh", "-c", "echo $$")
		seen = append(seen, process)
		if a.Change {
			plan.Add(runner.Change{Summary: "change", Apply: func(context.Context, runner.Writer) error { applied = process; return nil }})
		}
		return plan, err
	})
	p, _ := newProject(t, look)
	p.Options.ExtraVars = nil // no lock, which would plan again by itself
	p.Run(play("localhost", "tasks: [look: {}, look: {}, look: {change: true}, look: {}, look: {}]")).WantChanged()
	if len(seen) != 6 || seen[0] != seen[2] || len(slices.Compact(slices.Clone(seen))) != 4 || applied != seen[3] {
		t.Errorf("want one reading thrice and then fresh ones; read %v and applied %s", seen, applied)
	}
}
