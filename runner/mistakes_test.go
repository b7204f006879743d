package runner_test

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// Each mistake stands after a good task, which must not run.
func TestMistakesAreFoundBeforeAnyHost(t *testing.T) {
	for name, c := range map[string]struct{ task, position, cause, hint string }{
		"unknown module":     {"- ntoe: x", "5:7", `unknown module "ntoe"`, `did you mean "note"?`},
		"unknown keyword":    {"- {note: x, registr: r}", "5:17", `"registr" is not a keyword`, `did you mean "register"?`},
		"unknown argument":   {"- note: {text: x, stat: absent}", "5:23", `note: unknown argument "stat"`, `did you mean "state"?`},
		"bad choice":         {"- note: {text: x, state: absnet}", "5:30", "is not one of present, absent", `did you mean "absent"?`},
		"bad type":           {"- note: {text: x, fail: perhaps}", "5:29", "fail: 'perhaps' is not true or false", ""},
		"missing argument":   {`- note: {state: "{{ s }}"}`, "5:7", `"text" is required`, "add text"},
		"argument outdented": {"- {note: x, state: absent}", "5:17", `"state" is not a keyword`, "indent it under"},
		"two modules":        {"- {note: x, debug: }", "5:17", "runs one module", "new task"},
		"no module":          {"- {name: x}", "5:7", "names no module", "add one"},
		"unknown filter":     {`- note: "{{ 1 | lenght }}"`, "5:", "lenght", `did you mean "length"?`},
		"bad condition":      {"- {note: x, when: a ==}", "5:", "", ""},
		"unquoted template":  {"- note: {{ x }}", "5:13", "read as a YAML mapping", "quotes"},
		"colon in text":      {"- note: a: b", "5:14", "invalid YAML", "quote"},
		"tab":                {"- note: x\n\t- note: y", "6:", "invalid YAML", "spaces"},
		"bad indentation":    {"- note: x\n     when: y", "6:6", "invalid YAML", "indentation"},
		"unknown handler":    {"- {note: x, notify: restrat}", "5:25", `no handler is named or listens to "restrat"`, `did you mean "restart"?`},
		"unsupported":        {"- {note: x, become_flags: -i}", "5:17", `"become_flags" is not supported`, "plain sudo"},
		"loop over text":     {"- {note: x, loop: names}", "5:23", "loop needs a list", "{{ name }}"},
		"unknown lookup":     {"- {note: x, with_itmes: [1]}", "5:17", "with_itmes", `did you mean "with_items"?`},
		"missing import":     {"- import_tasks: brokn.yaml", "5:7", `cannot find "brokn.yaml"`, `did you mean "broken.yaml"?`},
		"missing include":    {"- include_tasks: brokn.yaml", "5:7", `cannot find "brokn.yaml"`, `did you mean "broken.yaml"?`},
		"host in import":     {`- import_tasks: "{{ colour }}.yaml"`, "5:", "colour", "include_tasks"},
		"become on include":  {"- {include_tasks: good.yaml, become: true}", "5:34", "does not apply to include_tasks", "apply"},
		"missing role":       {"- import_role: {name: wbe}", "5:7", `role: cannot find "wbe"`, `did you mean "web"?`},
		"bad meta":           {"- meta: flush_handler", "5:13", "is not one of", `did you mean "flush_handlers"?`},
		"bad register":       {"- {note: x, register: a-b}", "5:27", "not a variable name", "letters"},
		"unknown tag":        {"- note: !secret x", "5:13", "unknown YAML tag", "!unsafe"},
	} {
		t.Run(name, func(t *testing.T) {
			p, j := newProject(t)
			p.Write("broken.yaml", "- nope: x")
			p.Write("good.yaml", "- note: x")
			p.Write("roles/web/tasks/main.yaml", "- note: x")
			o := p.Run("- hosts: all\n  gather_facts: false\n  tasks:\n    - note: first\n    " + c.task +
				"\n  handlers: [{name: restart, note: x}]\n")
			o.WantFailed("site.yaml:"+c.position, c.cause, c.hint)
			if j.plans > 0 || o.ExitStatus != 4 {
				t.Errorf("%d modules ran and the exit status is %d; want 0 and 4", j.plans, o.ExitStatus)
			}
		})
	}
}

func TestMistakesBehindIncludesAreFoundEarly(t *testing.T) {
	p, j := newProject(t)
	p.Write("red.yaml", "- note: x")
	p.Write("blue.yaml", "- note: x\n- nope: y")
	p.Write("other.yaml", "- {note: x, whenn: y}")
	p.Run(play("web", `tasks: [{note: first}, {include_tasks: "{{ colour }}.yaml"}, {include_tasks: other.yaml}]`)).
		WantFailed("blue.yaml:2:3: unknown module", "other.yaml:1:13")
	j.want(t, "")
}

func TestUndefinedVariableNamesPlaceAndNearest(t *testing.T) {
	p, _ := newProject(t)
	p.Run(play("a", "tasks:\n  - note: \"{{ color }}\"")).WantFailed("site.yaml:4:", "color", `did you mean "colour"?`)
}

func TestRecursionEnds(t *testing.T) {
	p, _ := newProject(t)
	p.Write("twice.yaml", "- import_tasks: twice.yaml\n- import_tasks: twice.yaml")
	p.Write("again.yaml", "- include_tasks: again.yaml")
	p.Write("roles/r/meta/main.yaml", "dependencies: [r, r]")
	p.Write("templates/self.j2", "{{ lookup('template', 'self.j2') }}")
	p.Run(play("a", "tasks: [import_tasks: twice.yaml]")).WantFailed("includes itself")
	p.Run(play("a", "tasks: [include_tasks: again.yaml]")).WantFailed("includes itself")
	p.Run(play("a", "roles: [r]")).WantFailed("depends on itself")
	p.Run("- import_playbook: site.yaml").WantFailed("imports itself")
	p.Run(play("a", `tasks: [note: "{{ lookup('template', 'self.j2') }}"]`)).WantFailed()
}

func TestCrashingModuleFailsOnlyItsHost(t *testing.T) {
	p, j := newProject(t)
	p.Run(play("web", `tasks: [{note: {text: x, crash: "{{ colour == 'red' }}"}}]`)).WantFailed("the module note crashed: boom")
	j.want(t, "b x")
}

func TestSelectionsThatMatchNothingAreRefused(t *testing.T) {
	p, j := newProject(t)
	site := play("all", "tasks: [{name: Install, note: x}]")
	p.Options.Limit = "wbe"
	p.Run(site).WantFailed(`--limit "wbe" matches no host`, `did you mean "web"?`)
	p.Options.Limit = "all:!wbe"
	p.Run(site).WantFailed(`--limit excludes "wbe"`)
	p.Options.Limit, p.Options.StartAtTask = "", "Instal"
	p.Run(site).WantFailed("matches no task", `did you mean "Install"?`)
	j.want(t, "")
}

// Any damage to a playbook gives an error or a run, never a crash.
func TestDamagedPlaybooksNeverPanic(t *testing.T) {
	words := strings.Fields(`~ [] {} x 1 true [[]] [~] [{}] {a:\ b} "{{x}}" [a,b] ""`)
	slots := []string{"a", "{v: 1}", "[r]", "1", "x", "[1]", "{loop_var: i}", "true", "[t]", "h", "{A: b}", "{name: r}", "i.yaml",
		"{tags: t}", "[note: y]", "{}", "flush_handlers", "[]", "note z", "1",
		"free", "[{name: q, default: x}]", "x", "{note: {same: true}}", "{same: true}", "5", "0", "[a.b]", "{v: {type: int}}", "{type: dict}", "[[a, b, [c]]]"}
	const shape = `[{hosts: @, gather_facts: false, vars: @, roles: @, serial: @, tasks: [
  {note: @, loop: @, loop_control: @, when: @, tags: @, notify: @, environment: @},
  {include_role: @}, {include_tasks: {file: @, apply: @}}, {block: @, vars: @}, {meta: @}, {note: x, with_nested: [[1]], until: @},
  {action: @}], handlers: [{name: h, note: x, throttle: @}]},
  {hosts: a, gather_facts: false, strategy: @, vars_prompt: @, vars: {w: {a: @}}, module_defaults: @, tasks: [
  {note: x, module_defaults: {note: @}, async: @, poll: @, collections: @}, {validate_argument_spec: {argument_spec: @}},
  {validate_argument_spec: {argument_spec: {w: @}}}, {validate_argument_spec: {argument_spec: {w: {type: dict, options: {a: }, required_if: @}}}}]}]`
	p, _ := newProject(t)
	p.Write("roles/r/tasks/main.yaml", "- note: x")
	p.Write("i.yaml", "- note: x")
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 900 {
		site := shape
		damaged := random.IntN(len(slots))
		for i, slot := range slots {
			if i == damaged && round > 0 {
				slot = words[random.IntN(len(words))]
			}
			site = strings.Replace(site, "@", slot, 1)
		}
		o := p.Check(site)
		if round == 0 {
			o.WantOK()
		}
		if strings.Contains(o.String(), "crashed") {
			t.Fatalf("%s\n%s", site, o)
		}
	}
}

func TestAFileOutsideItsRoleIsRefused(t *testing.T) {
	p, _ := newProject(t)
	p.Write("roles/a/other.yaml", "- debug: {}")
	for _, name := range []string{"../other.yaml", "../other", p.Dir + "/roles/a/other.yaml", ".."} {
		p.Run(play("a", "tasks: [include_role: {name: a, tasks_from: '"+name+"'}]")).WantFailed(`tasks_from: "` + name + `" is outside`)
	}
}
