// Package playtest runs playbooks inside a test, with the real engine and the modules it is given.
// A test of a custom module needs only Local, Tasks and Project.Converge.
package playtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/event"
	"example.com/runner/internal/value"
	"example.com/runner/inventory"
	"example.com/runner/runner"
)

// Project is a scratch folder with an inventory. Playbooks see the folder as {{ playbook_dir }}.
type Project struct {
	Dir string
	// Options are the base of every run.
	Options runner.Options
	t       testing.TB
}

// Local has one host, named local, which is this machine.
func Local(t testing.TB, modules ...runner.Module) *Project {
	return New(t, "all: {hosts: {local: {ansible_connection: local, runner_state_dir: "+strconv.Quote(t.TempDir())+"}}}", modules...)
}

// New has the hosts of a YAML inventory.
func New(t testing.TB, inventoryYAML string, modules ...runner.Module) *Project {
	p := &Project{Dir: t.TempDir(), Options: runner.Options{Modules: modules, Diff: true}, t: t}
	p.Write("inventory.yaml", inventoryYAML)
	return p
}

// Write puts a file in the project and returns its path.
func (p *Project) Write(name, content string) string {
	p.t.Helper()
	path := filepath.Join(p.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		p.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		p.t.Fatal(err)
	}
	return path
}

// Read returns a file of the project.
func (p *Project) Read(name string) string {
	p.t.Helper()
	data, err := os.ReadFile(filepath.Join(p.Dir, name))
	if err != nil {
		p.t.Fatal(err)
	}
	return string(data)
}

// Tasks wraps a YAML list of tasks in a play on all hosts that gathers no facts.
func Tasks(tasks string) string {
	return "- hosts: all\n  gather_facts: false\n  tasks:\n    " + strings.ReplaceAll(tasks, "\n", "\n    ") + "\n"
}

// Run runs a playbook.
func (p *Project) Run(playbook string) Outcome { p.t.Helper(); return p.play(playbook, false) }

// Check runs a playbook in check mode.
func (p *Project) Check(playbook string) Outcome { p.t.Helper(); return p.play(playbook, true) }

// Converge proves what every module promises: check mode predicts a change and makes none, the
// first run changes, and neither the second run nor check mode does. It returns the first run.
func (p *Project) Converge(playbook string) Outcome {
	p.t.Helper()
	p.Check(playbook).WantChanged()
	first := p.Run(playbook).WantChanged()
	p.Run(playbook).WantUnchanged()
	p.Check(playbook).WantUnchanged()
	return first
}

func (p *Project) play(playbook string, check bool) Outcome {
	p.t.Helper()
	o, options := Outcome{t: p.t}, p.Options
	options.Playbooks, options.Check = []string{p.Write("site.yaml", playbook)}, check
	options.Events = func(e runner.Event) {
		o.Events = append(o.Events, e)
		if p.Options.Events != nil {
			p.Options.Events(e)
		}
	}
	options.Unlisted = func(module, key string) {
		p.t.Errorf("%s returns %q, which its page does not list; add it to the module's Returning", module, key)
	}
	if options.Inventory, o.Err = inventory.Load(filepath.Join(p.Dir, "inventory.yaml")); o.Err == nil {
		o.Summary, o.Err = runner.Run(p.t.Context(), options)
	}
	return o
}

// Outcome is how a run went.
type Outcome struct {
	runner.Summary
	Err    error
	Events []runner.Event
	t      testing.TB
}

// Changed counts the tasks that changed, over all hosts.
func (o Outcome) Changed() int {
	changed := 0
	for _, totals := range o.Totals {
		changed += totals.Changed
	}
	return changed
}

// Last is the result of the last task on the last host that ended it.
func (o Outcome) Last() runner.Event {
	o.t.Helper()
	for i := len(o.Events) - 1; i >= 0; i-- {
		if o.Events[i].Kind == event.HostResult {
			return o.Events[i]
		}
	}
	o.t.Fatalf("no task ran:\n%s", o)
	return runner.Event{}
}

// Value follows keys into what the last task registered. It is nil if one is missing.
func (o Outcome) Value(keys ...string) any {
	o.t.Helper()
	var v any = o.Last().Values
	for _, key := range keys {
		d, _ := v.(*value.Dict)
		v, _ = d.Get(key)
	}
	return v
}

// String is a log of the run: results, changes, diffs, warnings, errors and hints.
func (o Outcome) String() string {
	var b strings.Builder
	for _, err := range diag.Split(o.Err) {
		fmt.Fprintf(&b, "error: %v\nhint: %s\n", err, diag.HintOf(err))
	}
	for _, e := range o.Events {
		if e.Kind == event.HostStart || e.Kind == event.TaskStart || e.Kind == event.Recap {
			continue
		}
		fmt.Fprintln(&b, strings.Join(strings.Fields(fmt.Sprint(e.Kind, " ", e.Host, " ", e.Task, " ", e.Status)), " "), e.Message)
		for _, change := range e.Changes {
			fmt.Fprintf(&b, "  %s %s\n%s", change.Summary, change.Disrupts, change.Diff)
		}
		for _, problem := range e.Errors {
			fmt.Fprintf(&b, "  error: %s: %s\n  hint: %s\n", problem.Source, problem.Cause, problem.Hint)
		}
	}
	return b.String()
}

// WantOK requires that the run succeeded and that its log holds each text.
func (o Outcome) WantOK(texts ...string) Outcome {
	o.t.Helper()
	return o.want(o.Err == nil && o.ExitStatus == 0, "success", texts)
}

// WantChanged is WantOK for a run that changed something.
func (o Outcome) WantChanged(texts ...string) Outcome {
	o.t.Helper()
	return o.WantOK().want(o.Changed() > 0, "a change", texts)
}

// WantUnchanged is WantOK for a run that changed nothing.
func (o Outcome) WantUnchanged(texts ...string) Outcome {
	o.t.Helper()
	return o.WantOK().want(o.Changed() == 0, "no change", texts)
}

// WantFailed requires that the run failed or was refused, and that its log holds each text.
func (o Outcome) WantFailed(texts ...string) Outcome {
	o.t.Helper()
	return o.want(o.Err != nil || o.ExitStatus != 0, "a failure", texts)
}

func (o Outcome) want(holds bool, what string, texts []string) Outcome {
	o.t.Helper()
	log := o.String()
	if !holds {
		o.t.Fatalf("want %s, got:\n%s", what, log)
	}
	for _, text := range texts {
		if !strings.Contains(log, text) {
			o.t.Fatalf("want %q in:\n%s", text, log)
		}
	}
	return o
}
