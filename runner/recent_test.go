package runner_test

import (
	"context"
	"slices"
	"testing"
	"time"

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

func TestWhichReadsAreReused(t *testing.T) {
	type lookArgs struct {
		In string `yaml:"in"`
	}
	for tasks, want := range map[string]int{
		"[look: {in: fresh}, look: {in: fresh}]":                              2,
		"[look: {in: run}, {look: {in: run}, loop: [1, 2]}]":                  1,
		"[look: {in: run}, {look: {in: change}, loop: [1]}, look: {in: run}]": 3,
		"[look: {in: run}, look: {in: wait}]":                                 2,
		"[{look: {in: run}, register: r, until: r.attempts == 3, delay: 0}]":  3,
	} {
		seen := map[string]bool{}
		look := runner.NewModule("look", "", func(ctx context.Context, h runner.Reader, a lookArgs) (plan runner.Plan, err error) {
			read := func(ctx context.Context) error {
				process, err := h.Output(ctx, "sh", "-c", "echo $$")
				seen[process] = true
				return err
			}
			switch a.In {
			case "run":
				return plan, read(recent.WillDo(ctx))
			case "wait":
				return plan, runner.Until(ctx, time.Minute, "a reading", func(ctx context.Context) error { return read(recent.WillDo(ctx)) })
			case "change":
				plan.Add(runner.Change{Summary: "change", Apply: func(context.Context, runner.Writer) error { return nil }})
			}
			return plan, read(ctx)
		})
		p, _ := newProject(t, look)
		p.Options.ExtraVars = nil
		if p.Run(play("localhost", "tasks: "+tasks)).WantOK(); len(seen) != want {
			t.Errorf("%s: %d readings, want %d", tasks, len(seen), want)
		}
	}
}
