package runner_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

const fourHosts = `
all:
  vars: {ansible_connection: local}
  children:
    web: {hosts: {a: {colour: red}, b: {colour: blue}}}
    db: {hosts: {c: , d: }}
`

// journal is a module for tests, "note": it plans one change, which writes a line here.
type journal struct {
	mu            sync.Mutex
	lines         []string
	plans         int
	busy, busiest int
}

type noteArgs struct {
	Text     string        `yaml:"text" freeform:"true" required:"true" doc:"The line."`
	Fail     bool          `yaml:"fail"`
	Same     bool          `yaml:"same"`
	Later    bool          `yaml:"later"`
	Crash    bool          `yaml:"crash"`
	Takes    time.Duration `yaml:"takes"`
	Restarts string        `yaml:"restarts"`
	Token    string        `yaml:"token" secret:"true"`
	State    string        `yaml:"state" choices:"present,absent" default:"present"`
}

func (j *journal) plan(_ context.Context, h runner.Reader, a noteArgs) (runner.Plan, error) {
	j.mu.Lock()
	j.plans++
	j.mu.Unlock()
	plan := runner.Plan{Values: map[string]string{"text": a.Text}}
	if a.Crash {
		panic("boom")
	}
	if a.Later {
		plan.Deferred = errors.New("nothing is installed")
	}
	change := runner.Change{Summary: "note " + a.Text, After: a.Text, Apply: func(ctx context.Context, _ runner.Writer) error {
		j.enter(h.Name() + " " + a.Text)
		defer j.leave()
		select {
		case <-time.After(a.Takes):
		case <-ctx.Done():
			return ctx.Err()
		}
		if a.Fail {
			return runner.Hint(fmt.Errorf("cannot note %s", a.Text), "try again")
		}
		return nil
	}}
	if a.Restarts != "" {
		change.Disrupts = runner.Disruption{Action: runner.Restart, Unit: a.Restarts}
	}
	if !a.Same {
		plan.Add(change)
	}
	return plan, nil
}

func (j *journal) enter(line string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines, j.busy = append(j.lines, line), j.busy+1
	j.busiest = max(j.busiest, j.busy)
}

func (j *journal) leave() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.busy--
}

// want compares the lines so far, separated by "; ", and forgets them.
func (j *journal) want(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(j.lines, "; "); got != want {
		t.Fatalf("noted\n  %s\nwant\n  %s", got, want)
	}
	j.lines = nil
}

// newProject runs one host at a time, so that the journal's order is fixed.
func newProject(t *testing.T, more ...runner.Module) (*playtest.Project, *journal) {
	j := &journal{}
	p := playtest.New(t, fourHosts, slices.Concat(more, []runner.Module{runner.NewModule("note", "", j.plan)})...)
	p.Options.Forks, p.Options.ExtraVars = 1, []string{`{"runner_state_dir": "` + p.Dir + `/state"}`}
	return p, j
}

func play(hosts, rest string) string {
	return "- hosts: " + hosts + "\n  gather_facts: false\n  " + strings.ReplaceAll(strings.TrimSpace(rest), "\n", "\n  ") + "\n"
}
