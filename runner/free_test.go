package runner_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/runner/runner"
)

// byHost is the journal with each host's lines together, since a free play has no order among hosts.
func (j *journal) byHost() *journal {
	slices.SortStableFunc(j.lines, func(a, b string) int { return int(a[0]) - int(b[0]) })
	return j
}

func TestAFreePlayGivesEachHostWhatALinearOneDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	var tasks func(depth int) string
	tasks = func(depth int) string {
		all := make([]string, 1+random.IntN(3))
		for i := range all {
			n, some := random.IntN(100), fmt.Sprintf("inventory_hostname in '%s'", []string{"a", "bc", "abd"}[random.IntN(3)])
			kinds := []string{
				fmt.Sprintf("{note: t%d, notify: h, throttle: %d}", n, n%3), fmt.Sprintf("{note: t%d, when: %s}", n, some),
				fmt.Sprintf("{fail: , when: %s}", some), "{meta: flush_handlers}", "{include_role: {name: r}}",
				fmt.Sprintf("{meta: end_host, when: %s}", some), "{group_by: {key: g}}",
			}
			if all[i] = kinds[random.IntN(len(kinds))]; depth > 0 && n < 40 {
				all[i] = fmt.Sprintf("{block: %s, %s: %s}", tasks(depth-1), []string{"rescue", "always"}[n%2], tasks(depth-1))
			}
		}
		return "[" + strings.Join(all, ", ") + "]"
	}
	p, j := newProject(t)
	p.Write("roles/r/tasks/main.yaml", "- {note: role, notify: own}")
	p.Write("roles/r/handlers/main.yaml", "- {name: own, note: own}")
	p.Options.Forks = 3
	for i := range 60 {
		body := fmt.Sprintf("pending_handlers: false\nforce_handlers: %t\npre_tasks: %s\ntasks: %s\nhandlers: [{name: h, note: h}]", i%2 == 0, tasks(1), tasks(2))
		linear := p.Run(play("all", body))
		want := strings.Join(j.byHost().lines, "; ")
		j.lines = nil
		free := p.Run(play("all", "strategy: "+[]string{"free", "free", "host_pinned"}[i%3]+"\n"+body))
		if linear.Err != nil || !slices.Equal(free.Totals, linear.Totals) || free.ExitStatus != linear.ExitStatus {
			t.Fatalf("%s\nlinear:\n%s\nfree:\n%s", body, linear, free)
		}
		j.byHost().want(t, want)
	}
}

func TestAFreePlayKeepsItsLimits(t *testing.T) {
	for limit, c := range map[string]struct{ forks, want int }{"throttle: 2": {4, 2}, "throttle: 0": {3, 3}} {
		p, j := newProject(t)
		p.Options.Forks = c.forks
		p.Run(play("all", "strategy: free\ntasks: [{note: {text: x, takes: 50ms}, "+limit+"}]")).WantOK()
		if j.busiest > c.want || len(j.lines) != 4 {
			t.Errorf("%s: %d at a time, and %q", limit, j.busiest, j.lines)
		}
	}
	p, j := newProject(t)
	p.Options.Forks = 4
	p.Run(play("all", "strategy: free\nany_errors_fatal: true\ntasks: [{note: {text: x, fail: true}, throttle: 1}, note: y]")).WantFailed("stopping all hosts")
	if len(j.lines) != 1 {
		t.Errorf("after a fatal failure: %q", j.lines)
	}
	p, j = newProject(t)
	p.Options.StartAtTask = "second"
	p.Run(play("web", "strategy: free\ntasks: [note: one, {name: second, note: two}]") + play("c", "tasks: [note: three]")).WantOK()
	j.byHost().want(t, "a two; b two; c three")
}

func TestAFreePlayKeepsTheLockTheGuardAndPendingHandlers(t *testing.T) {
	write := hook("write", func(ctx context.Context, h runner.Writer) error { return h.Run(ctx, "true") })
	other, _ := newProject(t, write)
	var otherProject sync.Mutex // each run writes its playbook to the same file
	p, j := newProject(t, hook("meanwhile", func(context.Context, runner.Writer) error {
		otherProject.Lock()
		defer otherProject.Unlock()
		if o := other.Run(play("a", "tasks: [write: ]")); !strings.Contains(o.String(), "is locked by run") {
			return fmt.Errorf("another run got in:\n%s", o)
		}
		return nil
	}))
	other.Options.ExtraVars, p.Options.Guard, p.Options.Forks = p.Options.ExtraVars, noteGuard{j}, 4
	site := func(first bool) string {
		return play("db", fmt.Sprintf(`
strategy: free
tasks: [{note: {text: write, same: %t}, notify: h}, meanwhile: ]
handlers: [{name: h, note: {text: bounce, restarts: "{{ 'k3s' if %t else '' }}"}}]`, !first, first))
	}
	wantPending(t, p.Run(site(true)).WantFailed("quorum depends on c"), "c h true")
	if slices.Contains(j.lines, "c bounce") || !slices.Contains(j.lines, "acquire d[restart k3s]") {
		t.Errorf("got %q", j.lines)
	}
	j.lines = nil
	wantPending(t, p.Run(site(false)).WantOK(), "")
	j.want(t, "c bounce")
}
