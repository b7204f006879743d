package runner_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

// manyHosts are all this machine. Each has a state folder, and so a login, of its own.
func manyHosts(t *testing.T, count int, modules ...runner.Module) *playtest.Project {
	inventory := "all:\n  vars: {ansible_connection: local, runner_state_dir: '{{ playbook_dir }}/state/{{ inventory_hostname }}'}\n  hosts:\n"
	for i := range count {
		inventory += fmt.Sprintf("    h%d:\n", i)
	}
	return playtest.New(t, inventory, modules...)
}

func TestACustomModulesEditsTakeTurnsOnOneMachine(t *testing.T) {
	type addArgs struct {
		Line string `yaml:"line"`
		Late bool   `yaml:"late"`
	}
	// It knows nothing of other tasks, and reads either as it plans or as it applies.
	add := runner.NewModule("add", "", func(ctx context.Context, h runner.Reader, a addArgs) (plan runner.Plan, err error) {
		var text string
		if !a.Late {
			text, err = h.Output(ctx, "cat", "list")
		}
		plan.Add(runner.Change{Apply: func(ctx context.Context, h runner.Writer) (err error) {
			if a.Late {
				if text, err = h.Output(ctx, "cat", "list"); err != nil {
					return err
				}
			}
			return h.Do(ctx, runner.Command{Script: `echo "$1 $2" >list.new && mv list.new list`, Args: []string{text, a.Line}})
		}})
		return plan, err
	})
	for _, keywords := range []string{"", ", delegate_to: h0"} {
		for _, late := range []bool{false, true} {
			p := manyHosts(t, 8, add)
			p.Write("list", "")
			p.Run(playtest.Tasks(fmt.Sprintf("- {add: {line: '{{ inventory_hostname }}', late: %t}%s}", late, keywords))).WantChanged()
			if got := slices.Sorted(strings.FieldsSeq(p.Read("list"))); strings.Join(got, " ") != "h0 h1 h2 h3 h4 h5 h6 h7" {
				t.Errorf("late %t%s: the file has %v", late, keywords, got)
			}
		}
	}
}

func TestCommandsOnOneDelegateStayParallel(t *testing.T) {
	var arrived sync.WaitGroup
	arrived.Add(4)
	all := make(chan struct{})
	go func() { arrived.Wait(); close(all) }()
	meet := runner.NewModule("meet", "", func(ctx context.Context, h runner.Reader, _ struct{}) (runner.Plan, error) {
		_, err := h.Output(ctx, "true")
		return runner.Plan{Changes: []runner.Change{{Parallel: true, Apply: func(ctx context.Context, h runner.Writer) error {
			err := h.Run(ctx, "true")
			arrived.Done()
			select {
			case <-all:
				return err
			case <-time.After(time.Minute):
				return context.DeadlineExceeded
			}
		}}}}, err
	})
	manyHosts(t, 4, meet).Run(playtest.Tasks("- {meet: , delegate_to: h0}")).WantChanged()
}

func TestAStaleChangeIsPlannedAgainButNotForEver(t *testing.T) {
	stale, applies := 3, 0
	p, _ := newProject(t, hook("write", func(context.Context, runner.Writer) error {
		if applies++; applies <= stale {
			return fmt.Errorf("/etc/motd was %w", runner.ErrStale)
		}
		return nil
	}))
	if p.Run(play("a", "tasks: [write: ]")).WantChanged(); applies != 4 {
		t.Errorf("applied %d times, want 4", applies)
	}
	stale = 1000
	p.Run(play("a", "tasks: [write: ]")).WantFailed("/etc/motd was changed by something else", "times in a row")
}
