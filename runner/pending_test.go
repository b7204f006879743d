package runner_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

// world is a host for tests of handlers. "put" sets a key, "restart" is noted, and "gate" fails while broken is set.
type world struct {
	*playtest.Project
	state    map[string]string
	restarts []string
	broken   bool
	// step is called before and after each effect, and may fail or kill the run.
	step func(ctx context.Context, h runner.Writer) error
}

func newWorld(t *testing.T) *world {
	w := &world{state: map[string]string{}, step: func(context.Context, runner.Writer) error { return nil }}
	type args struct {
		Key   string `yaml:"key" freeform:"true"`
		Value string `yaml:"value" default:"1"`
	}
	module := func(name string, needed func(args) bool, effect func(args)) runner.Module {
		return runner.NewModule(name, "", func(ctx context.Context, h runner.Reader, a args) (plan runner.Plan, err error) {
			if needed(a) {
				plan.Add(runner.Change{Apply: func(ctx context.Context, h runner.Writer) error {
					if err := w.step(ctx, h); err != nil {
						return err
					}
					effect(a)
					return w.step(ctx, h)
				}})
			}
			_, err = h.Output(ctx, "true")
			return plan, err
		})
	}
	gate := runner.NewModule("gate", "", func(context.Context, runner.Reader, struct{}) (runner.Plan, error) {
		if w.broken {
			return runner.Plan{}, os.ErrClosed
		}
		return runner.Plan{}, nil
	})
	w.Project, _ = newProject(t, gate,
		module("put", func(a args) bool { return w.state[a.Key] != a.Value }, func(a args) { w.state[a.Key] = a.Value }),
		module("restart", func(args) bool { return true }, func(a args) { w.restarts = append(w.restarts, a.Key) }))
	return w
}

func (w *world) fail(playbook string) playtest.Outcome {
	w.broken = true
	defer func() { w.broken = false }()
	return w.Run(playbook).WantFailed("file already closed")
}

// wantRestarts compares the restarts so far, and forgets them.
func (w *world) wantRestarts(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(w.restarts, " "); got != want {
		t.Fatalf("restarted %q, want %q", got, want)
	}
	w.restarts = nil
}

func (w *world) appRole() {
	w.Write("roles/app/defaults/main.yaml", "unit: '{{ svc }}'")
	w.Write("roles/app/tasks/main.yaml", "[{put: '{{ svc }}', notify: bounce}, {gate: , when: svc == 'web'}]")
	w.Write("roles/app/handlers/main.yaml", "- {name: bounce, restart: '{{ unit }}'}")
}

func TestOnlyTheSameUseOfAHandlerPaysForIt(t *testing.T) {
	for name, use := range map[string]string{
		"role parameters": "roles: [{role: app, svc: %s}]",
		"role vars":       "roles: [{role: app, vars: {svc: %s}}]",
		"play vars":       "vars: {svc: %s}\nroles: [app]",
		"set_fact":        "pre_tasks: [set_fact: {svc: %s}]\nroles: [app]",
		"include":         "tasks: [{include_role: {name: app}, vars: {svc: %s}}]",
		"looped include":  "tasks: [{include_role: {name: app}, vars: {svc: '{{ item }}'}, loop: [%s]}]",
		"own handlers":    "tasks: [{put: %[1]s, notify: bounce}, {gate: , when: \"'%[1]s' == 'web'\"}]\nhandlers: [{name: bounce, restart: %[1]s}]",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.appRole()
			w.state["db"] = "1"
			site := play("a", fmt.Sprintf(use, "db")) + play("a", fmt.Sprintf(use, "web"))
			wantPending(t, w.fail(site), "a bounce true")
			wantPending(t, w.Run(site).WantOK(), "")
			w.wantRestarts(t, "web")
		})
	}
}

func TestAnotherPlaybookPaysOnlyWithTheSameParameters(t *testing.T) {
	w := newWorld(t)
	w.appRole()
	w.state["db"] = "1"
	w.fail(play("a", "name: Deploy\nroles: [{role: app, svc: web, version: 1}]"))
	other := w.Run(play("a", "name: Other\nroles: [{role: app, svc: db}]")).WantOK()
	if wantPending(t, other, "a bounce false"); !strings.Contains(reasonsOf(other), "other parameters") {
		t.Errorf("the reason is %q", reasonsOf(other))
	}
	wantPending(t, w.Run(play("a", "name: Upgrade\nroles: [{role: app, svc: web, version: 2}]")).WantOK(), "")
	w.wantRestarts(t, "web")
}

func TestOneRoleIncludedTwiceInAPlayPaysEachUse(t *testing.T) {
	w := newWorld(t)
	w.appRole()
	w.state["db"] = "1"
	site := play("a", "tasks: [{include_role: {name: app}, vars: {svc: db}}, meta: flush_handlers, {include_role: {name: app}, vars: {svc: web}}]")
	w.fail(site)
	wantPending(t, w.Run(site).WantOK(), "")
	w.wantRestarts(t, "web")
}

func TestAUseThatALaterIncludeReplacesStillPays(t *testing.T) {
	w := newWorld(t)
	w.appRole()
	w.state["db"] = "1"
	site := play("a", "tasks: [{include_role: {name: app}, vars: {svc: '{{ item }}'}, loop: [web, db]}]")
	w.fail(site)
	wantPending(t, w.Run(site).WantOK(), "")
	w.wantRestarts(t, "web")
}

func TestAHandlersKeywordsTellItsUsesApart(t *testing.T) {
	for _, keyword := range []string{"environment: {SVC: '{{ svc }}'}", "become_user: '{{ svc }}'", "module_defaults: {restart: {value: '{{ svc }}'}}"} {
		w := newWorld(t)
		w.appRole()
		w.Write("roles/app/handlers/main.yaml", "- {name: bounce, restart: it, "+keyword+"}")
		w.fail(play("a", "name: Web\nroles: [{role: app, svc: web}]"))
		w.state["db"] = "1"
		wantPending(t, w.Run(play("a", "name: Database\nroles: [{role: app, svc: db}]")).WantOK(), "a bounce false")
		w.wantRestarts(t, "")
	}
}

func TestAHandlerThatIncludesTasksPaysWhenItsNotifierIsSkipped(t *testing.T) {
	w := newWorld(t)
	w.Write("bounce.yaml", "- {restart: web, when: conf is changed}")
	site := play("a", "tasks: [{put: conf, register: conf, notify: h, tags: conf}, gate: ]\nhandlers: [{name: h, include_tasks: bounce.yaml}]")
	w.fail(site)
	w.Options.SkipTags = []string{"conf"}
	wantPending(t, w.Run(site).WantOK(), "")
	w.wantRestarts(t, "web")
}

func TestAHandlerThatWasCorrectedStillPays(t *testing.T) {
	w := newWorld(t)
	w.fail(play("a", "tasks: [{put: conf, notify: h}]\nhandlers: [{name: h, gate: }]"))
	wantPending(t, w.Run(play("a", "tasks: [{put: conf, notify: h}]\nhandlers: [{name: h, restart: web}]")).WantOK(), "")
	w.wantRestarts(t, "web")
}

func TestEveryWayToNotifyLeavesARecord(t *testing.T) {
	for name, task := range map[string]string{
		"debug":        "{debug: {msg: x}, changed_when: true, notify: h, when: first}",
		"set_fact":     "{set_fact: {x: 1}, changed_when: first, notify: h}",
		"a read":       "{put: same, changed_when: first, notify: h}",
		"check mode":   "{put: conf, check_mode: true, notify: h, when: first}",
		"a topic":      "{put: conf, notify: topic}",
		"a block":      "{block: [put: conf], notify: h}",
		"a handler":    "{put: conf, notify: relay}, meta: flush_handlers",
		"a delegate":   "{put: conf, notify: h, delegate_to: c, when: first}",
		"each of many": "{put: conf, notify: h, delegate_to: '{{ item }}', loop: [c], when: first}",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.state["same"] = "1"
			// Each host has a folder of its own, as if it were another machine.
			w.Options.ExtraVars = []string{`{"runner_state_dir": "` + w.Dir + `/{{ inventory_hostname }}"}`}
			site := func(first bool) string {
				return play("a", fmt.Sprintf("vars: {first: %t}\ntasks: [%s, gate: ]\nhandlers:\n"+
					"- {name: relay, debug: {msg: x}, changed_when: true, notify: [stop, h]}\n"+
					"- {name: stop, gate: }\n- {name: h, listen: topic, restart: web}", first, task))
			}
			w.fail(site(true))
			w.wantRestarts(t, "")
			wantPending(t, w.Run(site(false)).WantOK(), "")
			w.wantRestarts(t, "web")
		})
	}
}

func TestAFailureThatThePlayDealsWithNotifiesNothingAndLeavesNoRecord(t *testing.T) {
	for _, tasks := range []string{
		"{block: [{note: {text: x, fail: true}, notify: h}], rescue: [put: old]}",
		"{block: [{note: {text: x, fail: '{{ item }}'}, loop: [false, true], notify: h}], rescue: [put: old]}",
		"{note: {text: x, fail: '{{ item }}'}, loop: [false, true], notify: h, ignore_errors: true}",
		"{put: conf, failed_when: true, notify: h, ignore_errors: true}",
	} {
		w := newWorld(t)
		wantPending(t, w.Run(play("a", "tasks: ["+tasks+"]\nhandlers: [{name: h, restart: web}]")).WantOK(), "")
		w.wantRestarts(t, "")
	}
}

func TestAFailedTaskNotifiesOnlyTheNextRun(t *testing.T) {
	w := newWorld(t)
	site := play("a", "force_handlers: true\ntasks: [{put: conf, register: r, failed_when: r is changed, notify: h}]\nhandlers: [{name: h, restart: web}]")
	wantPending(t, w.Run(site).WantFailed(), "a h true")
	w.wantRestarts(t, "")
	wantPending(t, w.Run(site).WantOK(), "")
	w.wantRestarts(t, "web")
}

func reasonsOf(o playtest.Outcome) (reasons string) {
	for _, p := range o.Events[len(o.Events)-1].Pending {
		reasons += p.Reason
	}
	return reasons
}

func TestASkippedHandlerStaysPendingAndSaysWhy(t *testing.T) {
	w := newWorld(t)
	site := func(allowed bool) string {
		return play("a", fmt.Sprintf("vars: {allowed: %t}\ntasks: [{put: conf, notify: topic}, gate: ]\nhandlers:\n"+
			"- {name: h, listen: topic, restart: web, when: allowed}\n- {name: other system, listen: topic, restart: httpd, when: colour == 'green'}", allowed))
	}
	w.fail(site(true))
	held := w.Run(site(false)).WantOK()
	if wantPending(t, held, "a h true"); !strings.Contains(reasonsOf(held), "skipped") {
		t.Errorf("the reason is %q", reasonsOf(held))
	}
	wantPending(t, w.Run(site(true)).WantOK(), "")
	w.wantRestarts(t, "web")

	// In the run that notifies it, the play's condition decides, as in Ansible.
	clear(w.state)
	wantPending(t, w.Run(site(false)).WantOK(), "")
	w.wantRestarts(t, "")
}

func TestAResumedHandlerSeesWhatHadChanged(t *testing.T) {
	w := newWorld(t)
	site := play("a", `
tasks: [{put: '{{ item }}', loop: [x, y, z], register: confs, notify: [each, any, knows], tags: conf}, gate: ]
handlers:
- {name: each, restart: '{{ item.item }}', loop: "{{ confs.results | selectattr('changed') }}"}
- {name: any, restart: any, when: confs is changed}
- {name: knows, restart: 'resumed={{ runner_handler_resumed }}'}`)
	w.state["y"], w.state["z"] = "1", "1"
	w.fail(site)

	w.Options.SkipTags = []string{"conf"}
	if o := w.Run(site).WantOK(); !strings.Contains(reasonsOf(o), `the result "confs"`) {
		t.Errorf("the reason is %q", reasonsOf(o))
	}
	w.wantRestarts(t, "resumed=True")

	w.Options.SkipTags = nil
	delete(w.state, "z")
	wantPending(t, w.Run(site).WantOK(), "")
	w.wantRestarts(t, "x z any resumed=False")
}

func TestAFormat1RecordIsHonoured(t *testing.T) {
	w := newWorld(t)
	w.appRole()
	w.state["db"] = "1"
	w.Write("state/pending/0123456789abcdef01234567.json", `{"version":1,"host":"a","role":"app","handler":"bounce"}`+"\n")
	wantPending(t, w.Run(play("a", "roles: [{role: app, svc: db}]")).WantOK(), "")
	w.wantRestarts(t, "db")
	if left, _ := filepath.Glob(w.Dir + "/state/pending/*"); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestARecordHoldsNoSecret(t *testing.T) {
	const secret = "s3cret-token-value"
	w := newWorld(t)
	w.Options.BecomePassword = secret
	site := play("a", "vars: {token: "+secret+"}\ntasks: [{put: conf, notify: topic}, gate: ]\nhandlers: [{name: 'use {{ token }}', listen: topic, restart: web}]")
	o := w.fail(site)
	files, _ := filepath.Glob(w.Dir + "/state/pending/*")
	if len(files) != 1 || strings.Contains(w.Read("state/pending/"+filepath.Base(files[0]))+pendingOf(o), secret) {
		t.Fatalf("records %v, pending %q", files, pendingOf(o))
	}
	wantPending(t, w.Run(site).WantOK(), "")
	w.wantRestarts(t, "web")
}

// randomSite has plays that share a role and handlers' names. services maps each key to what its change must restart.
func randomSite(random *rand.Rand) (site string, services map[string]string) {
	services = map[string]string{}
	for p := range 2 + random.IntN(2) {
		var tasks []string
		for t := range 1 + random.IntN(3) {
			key, handler := fmt.Sprint("key", p, t), []string{"one", "two"}[random.IntN(2)]
			services[key] = fmt.Sprint(handler, p)
			task := fmt.Sprintf("{put: %s, notify: %s}", key, handler)
			switch random.IntN(5) {
			case 0:
				task += ", meta: flush_handlers"
			case 1:
				task = fmt.Sprintf("{block: [%s], always: [gate: ]}", task)
			case 2:
				task = fmt.Sprintf("{put: '{{ item }}', loop: [%s, %[1]sb], notify: %s}", key, handler)
				services[key+"b"] = services[key]
			}
			tasks = append(tasks, task)
		}
		services[fmt.Sprint("app", p)] = fmt.Sprint("app", p)
		site += play("a", fmt.Sprintf("roles: [{role: app, svc: app%d}]\ntasks: [%s]\nhandlers: [{name: one, restart: one%[1]d}, {name: two, restart: two%[1]d}]",
			p, strings.Join(tasks, ", ")))
	}
	return site, services
}

// A kill is played by copying the state folder at that moment, and putting the copy back afterwards.
func TestAfterAFailureOrKillAtAnyStepExactlyTheOwedHandlersRun(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			for stopAt, reached := 0, true; reached; stopAt++ {
				reached = stopAndFinish(t, seed, stopAt, false) && stopAndFinish(t, seed, stopAt, true)
			}
		})
	}
}

func stopAndFinish(t *testing.T, seed uint64, stopAt int, kill bool) (reached bool) {
	random := rand.New(rand.NewPCG(seed, 1))
	site, services := randomSite(random)
	w := newWorld(t)
	w.appRole()
	var drifted []string
	for _, key := range slices.Sorted(maps.Keys(services)) {
		if random.IntN(2) == 0 {
			w.state[key] = "1"
		} else {
			drifted = append(drifted, key)
		}
	}
	// changedAt is how many restarts had happened when each key changed.
	changedAt, steps, frozen := map[string]int{}, 0, filepath.Join(w.Dir, "frozen")
	w.step = func(ctx context.Context, h runner.Writer) error {
		for _, key := range drifted {
			if _, noted := changedAt[key]; !noted && w.state[key] != "" {
				changedAt[key] = len(w.restarts)
			}
		}
		if steps++; steps != stopAt+1 {
			return nil
		}
		reached = true
		if kill {
			if err := h.Run(ctx, "cp", "-r", "state/pending", frozen); err != nil {
				t.Error(err)
			}
		}
		return os.ErrClosed
	}
	if w.Run(site); kill && reached {
		records := filepath.Join(w.Dir, "state/pending")
		if err := os.RemoveAll(records); err != nil {
			t.Fatal(err)
		}
		if err := os.Rename(frozen, records); err != nil {
			t.Fatal(err)
		}
	}
	wantPending(t, w.Run(site).WantOK(), "")
	owed := map[string]bool{}
	for _, key := range drifted {
		if owed[services[key]] = true; !slices.Contains(w.restarts[changedAt[key]:], services[key]) {
			t.Fatalf("stopped at %d (kill: %t): %s was not restarted after %s changed: %v\n%s", stopAt, kill, services[key], key, w.restarts, site)
		}
	}
	for _, service := range w.restarts {
		if !owed[service] {
			t.Fatalf("stopped at %d (kill: %t): %s was restarted for nothing\n%s", stopAt, kill, service, site)
		}
	}
	w.restarts = nil
	w.Run(site).WantUnchanged()
	return reached
}
