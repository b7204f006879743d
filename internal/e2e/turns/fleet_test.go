// Package turns tests the order of work in the shipped playbooks. The engine and the playbooks are
// real, and every module is a stand-in that keeps a log.
package turns

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/runner/internal/event"
	"example.com/runner/modules"
	"example.com/runner/playbooks"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

const oldVersion, newVersion = "v1.33.4", "v1.34.3"

// fleet has hosts called sN and aN, which are servers and agents at the old version.
type fleet struct {
	distribution string
	servers      int
	agents       int
	// upgraded and cordoned list hosts. failing is the step that fails, such as "a1:drain".
	upgraded, cordoned []string
	failing            string

	mu sync.Mutex
	// batches has the steps of each batch, by host.
	batches []map[string][]string
}

type anyArgs struct {
	Restart bool         `yaml:"restart" default:"true"`
	Only    string       `yaml:"only"`
	Others  *runner.Dict `yaml:",inline"`
}

// step is a change that is logged.
func (f *fleet) step(host, name string, effect func()) []runner.Change {
	return []runner.Change{{Summary: name, Apply: func(context.Context, runner.Writer) error {
		f.mu.Lock()
		defer f.mu.Unlock()
		batch := f.batches[len(f.batches)-1]
		if batch[host] = append(batch[host], name); f.failing == host+":"+name {
			return errors.New("it fails")
		}
		effect()
		return nil
	}}}
}

func (f *fleet) plan(module, host string, a anyArgs) (plan runner.Plan) {
	f.mu.Lock()
	defer f.mu.Unlock()
	behind, cordoned := !slices.Contains(f.upgraded, host), slices.Contains(f.cordoned, host)
	switch module {
	case f.distribution + "_install":
		previous := newVersion
		if behind {
			previous = oldVersion
		}
		plan.Values = map[string]any{"version": newVersion, "previous_version": previous, "restart_needed": behind && !a.Restart, "drain_needed": behind}
		if behind && a.Restart && a.Only == "" {
			plan.Changes = f.step(host, "upgrade", func() { f.upgraded = append(f.upgraded, host) })
		}
	case "node_info":
		plan.Values = map[string]bool{"registered": true, "ready": true, "own_cordon": cordoned, "lone_control_plane": host == "s1" && f.servers == 1}
	case "node_drain":
		plan.Changes = f.step(host, "drain", func() { f.cordoned = append(f.cordoned, host) })
	case "node_uncordon":
		if cordoned {
			plan.Changes = f.step(host, "uncordon", func() { f.cordoned = slices.DeleteFunc(f.cordoned, func(name string) bool { return name == host }) })
		}
	case "upgrade_plan":
		wait, _ := a.Others.Get("wait")
		plan.Values, plan.Changes = map[string]bool{"unfinished": wait == "0"}, f.step(host, module, func() {})
	case "slurp":
		plan.Values = map[string]string{"content": ""}
	case "etcd_snapshot", "server_wait", "reboot", "cilium_install":
		plan.Changes = f.step(host, module, func() {})
	}
	return plan
}

// run gives the log, with a line for each batch. vars are as for -e.
func (f *fleet) run(t *testing.T, playbook, vars string) (string, playtest.Outcome) {
	t.Helper()
	var standIns []runner.Module
	for _, module := range modules.All() {
		standIns = append(standIns, runner.NewModule(module.Name(), "", func(_ context.Context, h runner.Reader, a anyArgs) (runner.Plan, error) {
			return f.plan(module.Name(), h.Name(), a), nil
		}))
	}
	p := playtest.New(t, fmt.Sprintf(`all:
  vars: {ansible_connection: local, ansible_become: false, runner_state_dir: %q, distribution: %s, version: %s}
  children: {servers: {hosts: {"s[1:%d]": }}, agents: {hosts: {"a[1:%d]": }}}`, t.TempDir(), f.distribution, newVersion, f.servers, f.agents), standIns...)
	if err := os.CopyFS(p.Dir, playbooks.Files); err != nil {
		t.Fatal(err)
	}
	p.Options.SkipTags = []string{"preflight", "prepare", "ports", "storage", "addons", "verify"}
	if vars != "" {
		p.Options.ExtraVars = []string{vars}
	}
	f.batches = nil
	p.Options.Events = func(e runner.Event) {
		if e.Kind == event.PlayStart {
			f.batches = append(f.batches, map[string][]string{})
		}
	}
	outcome := p.Run(p.Read(playbook))
	var lines []string
	for _, batch := range f.batches {
		var turns []string
		for host, steps := range batch {
			turns = append(turns, host+": "+strings.Join(steps, " "))
		}
		if slices.Sort(turns); len(turns) > 0 {
			lines = append(lines, strings.Join(turns, " | "))
		}
	}
	return strings.Join(lines, "\n"), outcome
}

func (f *fleet) want(t *testing.T, playbook, vars string, lines ...string) playtest.Outcome {
	t.Helper()
	got, outcome := f.run(t, playbook, vars)
	if want := strings.Join(lines, "\n"); got != want || strings.Contains(outcome.String(), "is no host or group") {
		t.Fatalf("%s %s on %s: got\n%s\nwant\n%s\n\n%s", playbook, vars, f.distribution, got, want, outcome)
	}
	return outcome
}
