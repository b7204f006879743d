package runner_test

import (
	"strings"
	"testing"

	"example.com/runner/runner"
)

func TestFailuresStopTheRightHosts(t *testing.T) {
	const failsOnA = `{note: {text: one, fail: "{{ inventory_hostname == 'a' }}"}}`
	later := play("all", "tasks: [note: later]")
	for name, c := range map[string]struct{ site, want string }{
		"only the failed host": {play("web", "tasks: ["+failsOnA+", note: two]") + later,
			"a one; b one; b two; b later; c later; d later"},
		"any_errors_fatal": {play("web", "any_errors_fatal: true\ntasks: ["+failsOnA+", note: two]") + later,
			"a one; b one"},
		"any_errors_fatal still runs always": {play("web", "any_errors_fatal: true\ntasks: [{block: ["+failsOnA+"], always: [note: tidy]}]") + later,
			"a one; b one; a tidy; b tidy"},
		"any_errors_fatal with a throttle starts no other": {play("web", "any_errors_fatal: true\nthrottle: 1\ntasks: ["+failsOnA+"]") + later,
			"a one"},
		"at max_fail_percentage": {play("all", "serial: 2\nmax_fail_percentage: 50\ntasks: ["+failsOnA+"]"),
			"a one; b one; c one; d one"},
		"over max_fail_percentage": {play("all", "serial: 2\nmax_fail_percentage: 49\ntasks: ["+failsOnA+", note: two]") + later,
			"a one; b one"},
		"run_once fails its whole batch": {play("web", "tasks: [{note: {text: one, fail: true}, run_once: true}, note: two]") + later,
			"a one"},
		"keep_going": {play("web", "any_errors_fatal: true\ntasks: [{keep_going: true, block: ["+failsOnA+", note: two]}, note: three]") + later,
			"a one; b one; a two; b two"},
		"a failed host skips its handlers": {play("web", "tasks: [{note: zero, notify: h}, "+failsOnA+"]\nhandlers: [{name: h, note: h}]"),
			"a zero; b zero; a one; b one; b h"},
		"force_handlers": {play("a", "force_handlers: true\ntasks: [{note: zero, notify: h}, "+failsOnA+"]\nhandlers: [{name: h, note: h}]"),
			"a zero; a one; a h"},
		"a loop goes through all its items": {play("a", `tasks: [{note: {text: "{{ item }}", fail: "{{ item == 1 }}"}, loop: [1, 2]}, note: two]`),
			"a 1; a 2"},
	} {
		t.Run(name, func(t *testing.T) {
			p, j := newProject(t)
			if o := p.Run(c.site).WantFailed("cannot note"); o.ExitStatus != 2 {
				t.Errorf("exit status %d, want 2", o.ExitStatus)
			}
			j.want(t, c.want)
		})
	}
}

func TestStoppedRolloutNamesWhatWasNotAttempted(t *testing.T) {
	p, _ := newProject(t)
	p.Run(play("all", "serial: 1\ntasks: [note: {text: x, fail: true}]")).WantFailed("not attempted: b, c, d")
}

func TestPlaysDoWhatAnsibleDoes(t *testing.T) {
	for name, c := range map[string]struct{ hosts, body, want string }{
		"run_once shares its result": {"web", `tasks: [{note: once, run_once: true, register: r}, note: "{{ r.text }}"]`,
			"a once; a once; b once"},
		"delegation keeps the host's variables": {"web", `tasks: [{note: "{{ colour }}", delegate_to: c}]`, "c red; c blue"},
		"set_fact grows in a loop": {"a", `tasks: [{set_fact: {n: "{{ n | default(0) + item }}"}, loop: [1, 2, 3]}, note: "{{ n }}"]`,
			"a 6"},
		"when guards a loop's list": {"a", `tasks: [{note: x, loop: "{{ missing }}", when: missing is defined}, note: y]`, "a y"},
		"any_errors_fatal sends all hosts to rescue": {"web", `tasks: [{any_errors_fatal: true, block: [{fail: , when: colour == 'red'}, note: x], rescue: [note: r]}, note: y]`,
			"a r; b r; a y; b y"},
		"end_host":                  {"web", `tasks: [{meta: end_host, when: colour == 'red'}, note: x]`, "b x"},
		"end_play ends all batches": {"all", "serial: 1\ntasks: [note: x, meta: end_play, note: y]", "a x"},
		"end_batch":                 {"web", "serial: 1\ntasks: [note: x, meta: end_batch, note: y]", "a x; b x"},
		"order":                     {"all", "order: reverse_sorted\ntasks: [note: x]", "d x; c x; b x; a x"},
		"absent group":              {"cache", "tasks: [note: x]", ""},
		"handler notifies an earlier one": {"a", "tasks: [{note: x, notify: two}]\nhandlers: [{name: one, note: h1}, {name: two, note: h2, notify: one}]",
			"a x; a h2; a h1"},
		"unchanged notifies nobody": {"a", "tasks: [{note: {text: x, same: true}, notify: h}]\nhandlers: [{name: h, note: h}]", ""},
		"retries without until":     {"a", "tasks: [{note: {text: x, fail: true}, retries: 2, delay: 0, ignore_errors: true}]", "a x; a x; a x"},
		"key=value arguments":       {"a", `tasks: ['note': "say  \"a b\" state=absent {{ 'x=y z' }} cmd=1"]`, `a say  "a b" x=y z cmd=1`},
		"arguments from a variable": {"a", "vars: {v: {n: 1}}\ntasks: [{set_fact: \"{{ v }}\"}, {note: \"{{ n }}\"}]", "a 1"},
		"local_action":              {"a", `tasks: [local_action: note hello]`, "localhost hello"},
		"break_when":                {"a", `tasks: [{note: "{{ item }}", loop: [1, 2, 3], loop_control: {break_when: item == 2}}]`, "a 1; a 2"},
		"with_dict":                 {"a", `tasks: [{note: "{{ item.key }}{{ item.value }}", with_dict: {x: 1, y: 2}}]`, "a x1; a y2"},
		"with_nested":               {"a", `tasks: [{note: "{{ item | join }}", with_nested: [[1, 2], [x]]}]`, "a 1x; a 2x"},
		"with_together":             {"a", `tasks: [{note: "{{ item | string }}", with_together: [[1, 2], [x]]}]`, "a [1, 'x']; a [2, None]"},
		"with_sequence":             {"a", `tasks: [{note: "{{ item }}", with_sequence: start=2 end=6 stride=4 format=n%02d}]`, "a n02; a n06"},
		"with_subelements":          {"a", `tasks: [{note: "{{ item.0.n }}{{ item.1 }}", with_subelements: [[{n: u, k: [1, 2]}], k]}]`, "a u1; a u2"},
	} {
		t.Run(name, func(t *testing.T) {
			p, j := newProject(t)
			p.Run(play(c.hosts, c.body)).WantOK()
			j.want(t, c.want)
		})
	}
}

func TestRoleRunsOncePerPlayUnlessItDiffers(t *testing.T) {
	p, j := newProject(t)
	p.Write("roles/base/tasks/main.yaml", `- note: base {{ n | default(0) }}`)
	p.Write("roles/one/meta/main.yaml", "dependencies: [base]")
	p.Write("roles/two/meta/main.yaml", "dependencies: [base, {role: base, n: 2}]")
	p.Run(play("a", "roles: [one, two]\ntasks: [import_role: {name: base}]")).WantOK()
	j.want(t, "a base 0; a base 2; a base 0")
}

func TestIncludedRoleBringsHandlersAndKeepsItsVariables(t *testing.T) {
	p, j := newProject(t)
	p.Write("roles/r/tasks/main.yaml", "- {note: x, notify: h}")
	p.Write("roles/r/defaults/main.yaml", "own: mine")
	p.Write("roles/r/handlers/main.yaml", `- {name: h, note: "h {{ own }}"}`)
	p.Run(play("a", `tasks: [include_role: {name: r}, note: "{{ own is defined }}", include_role: {name: r, public: true}, note: "{{ own }}"]`)).WantOK()
	j.want(t, "a x; a False; a x; a mine; a h mine")
}

func TestVariablesFromFiles(t *testing.T) {
	p, j := newProject(t)
	p.Write("vars/red.yaml", "shade: dark\nfull: '{{ shade }} {{ colour }}'")
	p.Write("vars/other.yaml", "shade: pale\nfull: '{{ shade }} {{ colour }}'")
	p.Write("vars/more/1.yaml", "x: 1")
	p.Write("vars/more/2.yml", "x: 2")
	p.Run(play("web", `
vars_files: [["{{ colour }}.yaml", other.yaml]]
tasks:
  - note: "{{ full }}"
  - {include_vars: "{{ item }}", with_first_found: ["{{ missing }}.yaml", nowhere.yaml, red.yaml]}
  - include_vars: {dir: more, name: more}
  - note: "{{ full }} {{ more.x }}"`)).WantOK()
	j.want(t, "a dark red; b pale blue; a dark red 2; b dark blue 2")
}

func TestInventoryGrowsDuringARun(t *testing.T) {
	p, j := newProject(t)
	p.Run(play("web", `tasks: [group_by: "key={{ colour }}", add_host: {name: e, groups: blue, colour: navy}, note: "{{ groups.blue | sort | join }}"]`) +
		play("blue", `tasks: [note: "{{ colour }}"]`)).WantOK()
	j.want(t, "a be; b be; b blue; e navy")
}

func TestStartAtTask(t *testing.T) {
	p, j := newProject(t)
	p.Options.StartAtTask = "Sec*"
	p.Run(play("a", "tasks: [note: one, {block: [{name: Second, note: two}]}, note: three]")).WantOK()
	j.want(t, "a two; a three")
}

func TestThrottleBoundsHostsAtATime(t *testing.T) {
	p, j := newProject(t)
	p.Options.Forks = 10
	p.Run(play("all", "tasks: [{note: {text: x, takes: 200ms}, throttle: 2}]")).WantOK()
	if j.busiest != 2 {
		t.Errorf("%d hosts at once, want 2", j.busiest)
	}
}

func TestTimeout(t *testing.T) {
	p, _ := newProject(t)
	p.Run(play("a", "tasks: [{note: {text: x, takes: 1h}, timeout: 0.05, failed_when: false}]")).WantFailed("timed out after 50ms")
}

func TestCheckModeAppliesNothingAndDefers(t *testing.T) {
	p, j := newProject(t)
	site := play("a", "tasks: [{note: x, notify: h}, note: {text: y, later: true}]\nhandlers: [{name: h, note: h}]")
	o := p.Check(site).WantOK("+x", "depends on an earlier change: nothing is installed", "note h")
	j.want(t, "")
	if want := (runner.Totals{Host: "a", OK: 2, Changed: 2, Deferred: 1}); o.Totals[0] != want {
		t.Errorf("totals %+v, want %+v", o.Totals[0], want)
	}
	p.Run(site).WantFailed("nothing is installed")
	j.want(t, "a x")
}

func TestSecretsAreMaskedEverywhere(t *testing.T) {
	p, j := newProject(t)
	p.Options.BecomePassword = "sudo-pass"
	o := p.Run(play("a", `
tasks:
  - {note: {text: "is hunter22", token: hunter22}, register: r}
  - {name: "{{ r.text }}", debug: {msg: [sudo-pass, "{{ 'hunter22' | b64encode }}"]}}
  - {note: {text: "{{ item }}", fail: true}, loop: [hunter22], ignore_errors: true}
  - {note: {text: "{{ item }}", fail: true}, loop: [unlogged], no_log: true}`)).WantFailed("no_log hides why")
	j.want(t, "a is hunter22; a hunter22; a unlogged")
	log := o.String()
	for _, e := range o.Events {
		values, _ := e.Values.MarshalJSON()
		log += e.Item + string(values)
	}
	for _, secret := range []string{"hunter22", "sudo-pass", "aHVudGVy", "unlogged"} {
		if strings.Contains(log, secret) {
			t.Errorf("%q is in the output:\n%s", secret, log)
		}
	}
}

func TestAssertAndDebug(t *testing.T) {
	p, _ := newProject(t)
	p.Run(play("a", `tasks: [debug: var=colour, debug: {var: "{{ 'colour' }}"}, assert: {that: colour == 'red'}]`)).WantOK("colour: red")
	p.Run(play("a", `tasks: [assert: {that: [true, colour == 'blue']}]`)).WantFailed("assertion failed: colour == 'blue'")
	p.Run(play("a", `tasks: [debug: {var: "{{ 'lookup(1)' }}"}]`)).WantFailed("takes a variable's name")
}
