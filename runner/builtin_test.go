package runner_test

import (
	"context"
	"strings"
	"testing"

	"example.com/runner/runner"
)

func TestCustomStatsAddUpAndAreShownIfAsked(t *testing.T) {
	p, _ := newProject(t)
	site := play("web", `tasks:
- set_stats: {data: {n: 2, l: ["{{ colour }}"], d: {"{{ colour }}": 1}}}
- set_stats: {data: {last: "{{ colour }}"}, aggregate: false}
- set_stats: {data: {own: "{{ colour }}"}, per_host: true}
- {set_stats: {data: {token: swordfish}}, no_log: true}`)
	if log := p.Run(site).WantUnchanged().String(); strings.Contains(log, "custom stats") {
		t.Errorf("shown unasked:\n%s", log)
	}
	p.Options.Config.ShowCustomStats = true
	log := strings.Join(strings.Fields(p.Run(site).WantUnchanged().String()), "")
	for _, want := range []string{`therun:{"n":4,"l":["red","blue"],"d":{"red":1,"blue":1},"last":"blue","token":"hiddenbyno_log"}`,
		`ofa:{"own":"red"}`, `ofb:{"own":"blue"}`} {
		if !strings.Contains(log, want) {
			t.Errorf("want %s in %s", want, log)
		}
	}
}

func TestClearHostErrorsBringsBackAnUnreachableHost(t *testing.T) {
	p, j := newProject(t, runner.NewModule("vanish", "Loses the host.", func(context.Context, runner.Reader, struct{}) (runner.Plan, error) {
		return runner.Plan{}, runner.ErrUnreachable
	}))
	p.Run(play("web", "tasks: [{vanish: , when: colour == 'red'}, meta: clear_host_errors, note: same]") + play("web", "tasks: [note: next]")).WantOK()
	j.want(t, "b same; a next; b next")
}

func TestAHiddenTasksArgumentsStayOutOfItsRescue(t *testing.T) {
	p, j := newProject(t)
	p.Run(play("a", `tasks:
- block: [{fail: {msg: swordfish}, vars: {v: swordfish}, no_log: true}]
  rescue: [note: "{{ 'swordfish' in ansible_failed_task | string }}"]`)).WantOK()
	j.want(t, "a False")
}
