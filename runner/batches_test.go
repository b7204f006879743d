package runner_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/runner/internal/event"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

func TestSerialAndTheSurveysOrder(t *testing.T) {
	survey := runner.NewModule("survey", "", func(context.Context, runner.Reader, struct{}) (runner.Plan, error) {
		return runner.Plan{Order: &runner.HostOrder{Together: []string{"b", "e", "x"}, InTurn: []string{"d", "a"}}}, nil
	})
	for _, c := range []struct{ vars, first, keywords, want string }{
		{"", "debug", `serial: "{{ serial }}"`, "a b c d e"},
		{"serial: 2", "debug", `serial: "{{ serial }}"`, "ab cd e"},
		{"serial: 2", "debug", `serial: "{{ serial | default(3) }}"`, "abc de"}, // as in Ansible
		{"", "debug", "serial: 2, order: survey", "ab cd e"},
		{"", "survey", "serial: 2", "ab cd e"},
		{"", "survey", "serial: 1, order: survey", "be d a c"},
		{"", "survey", "serial: 67%, order: survey", "be da c"},
	} {
		p := playtest.New(t, "all: {vars: {ansible_connection: local, "+c.vars+"}, hosts: {'[a:e]': }}", survey)
		var batches []string
		for _, e := range p.Run(fmt.Sprintf("- {hosts: a, gather_facts: false, tasks: [%s: ]}\n- {name: P, hosts: all, gather_facts: false, %s}", c.first, c.keywords)).WantOK().Events {
			if e.Kind == event.PlayStart && e.Play == "P" {
				batches = append(batches, strings.Join(e.Hosts, ""))
			}
		}
		if got := strings.Join(batches, " "); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
	playtest.Local(t).Run(`- {hosts: all, gather_facts: false, serial: "{{ seriall }}"}`).WantFailed("seriall")
}

func TestCheckOnlyReportsNothingButRefusals(t *testing.T) {
	work := runner.NewModule("work", "", func(_ context.Context, _ runner.Reader, a struct {
		Then string `yaml:"then"`
	}) (plan runner.Plan, err error) {
		plan.Add(runner.Change{Summary: "work", Apply: func(context.Context, runner.Writer) error { return fmt.Errorf("it was applied") }})
		switch a.Then {
		case "defer":
			plan.Deferred = fmt.Errorf("too early")
		case "refuse":
			err = fmt.Errorf("it is refused")
		}
		return plan, err
	})
	p := playtest.Local(t, work)
	if got := p.Run(playtest.Tasks("- {check_only: true, block: [work: {then: defer}, work: ]}")).WantUnchanged(); got.Value("would_change") != true || got.Totals[0].OK != 2 {
		t.Errorf("got %s", got)
	}
	p.Run(playtest.Tasks("- {check_only: true, work: {then: refuse}}")).WantFailed("it is refused")
}

func TestBuiltInRoles(t *testing.T) {
	p := playtest.Local(t)
	p.Options.BuiltInRoles = fstest.MapFS{
		"greet/tasks/main.yaml":    {Data: []byte("- import_tasks: say.yaml\n- include_role: {name: inner}")},
		"greet/tasks/say.yaml":     {Data: []byte("- debug: {msg: '{{ word }}'}")},
		"greet/defaults/main.yaml": {Data: []byte("word: hello")},
		"inner/tasks/main.yaml":    {Data: []byte("- debug: {msg: built in}")},
		"inner/tasks/broken.yaml":  {Data: []byte("\n- debugg:")},
	}
	const greet = "- {hosts: all, gather_facts: false, roles: [greet]}"
	p.Write("greet/something.yaml", "this folder is no role")
	p.Run(greet).WantOK("hello", "built in")
	p.Run(playtest.Tasks("- import_role: {name: inner, tasks_from: broken}")).WantFailed("built-in:roles/inner/tasks/broken.yaml:2:3")
	p.Run(playtest.Tasks("- import_role: {name: inner, tasks_from: absent}")).WantFailed(`cannot find "absent.yaml"`)
	p.Write("roles/inner/tasks/main.yaml", "- debug: {msg: my own}")
	if log := p.Run(greet).WantOK("hello", "my own").String(); strings.Contains(log, "built in") {
		t.Errorf("both roles ran:\n%s", log)
	}
}
