package runner_test

import (
	"context"
	"strings"
	"testing"

	"example.com/runner/internal/event"
	"example.com/runner/runner"
)

func TestWhatItemsThatPlanAheadMayDo(t *testing.T) {
	type lookArgs struct {
		Say string `yaml:"say"`
	}
	// It warns of what it was given and what the log held, and its change adds to the log.
	look := runner.NewModule("look", "", func(ctx context.Context, h runner.Reader, a lookArgs) (plan runner.Plan, err error) {
		log, err := h.Output(ctx, "cat", "log")
		h.Warn("%s[%s]", a.Say, log)
		if plan.Values = map[string]string{"said": a.Say}; strings.HasPrefix(a.Say, "write") {
			plan.Add(runner.Change{Summary: "write", Apply: func(ctx context.Context, h runner.Writer) error {
				return h.Run(ctx, "sh", "-c", "printf w >>log")
			}})
		}
		return plan, err
	}).PlansAhead()
	for task, want := range map[string]string{
		`{look: {say: "{{ item }}"}, loop: [a, write, b, write2, c]}`:                                      "a[] write[] b[w] write2[w] c[ww]",
		`{look: {say: "{{ item }}"}, loop: [a, b, c], when: r is undefined or r.said != "b", register: r}`: "a[] b[]",
		`{look: {say: "{{ hostvars.localhost.r.said | default('') }}+"}, loop: [1, 2, 3], register: r}`:    "+[] ++[] +++[]",
		`{look: {say: "{{ lookup('pipe', 'printf p >>log; echo ' ~ item) }}"}, loop: [a, b, c]}`:           "a[p] b[pp] c[ppp]",
		`{look: {say: "{{ lookup('pipe', 'printf p >>log') if item == 2 else item }}"}, loop: [1, 2, 3]}`:  "1[] [p] 3[p]",
		`{look: {say: "{{ item }}{{ lookup('file', 'log') }}"}, loop: [write, a]}`:                         "write[] aw[w]",
		`{look: {say: "{{ item.name }}"}, loop: [{name: a}, {}, {name: b}], ignore_errors: true}`:          "a[] b[]",
	} {
		p, _ := newProject(t, look)
		p.Options.ExtraVars = nil // no lock, which would plan again
		p.Write("log", "")
		var said []string
		for _, e := range p.Run(play("localhost", "tasks: ["+task+"]")).WantOK().Events {
			if e.Kind == event.Warning {
				said = append(said, e.Message)
			}
		}
		if got := strings.Join(said, " "); got != want {
			t.Errorf("%s: said %q, want %q", task, got, want)
		}
	}
}

func TestALaterTaskReadsTheHostAfresh(t *testing.T) {
	seen := map[string]bool{}
	look := runner.NewModule("look", "", func(ctx context.Context, h runner.Reader, _ struct{}) (runner.Plan, error) {
		process, err := h.Output(ctx, "sh", "-c", "echo $$")
		seen[process] = true
		return runner.Plan{}, err
	}).PlansAhead()
	p, _ := newProject(t, look)
	// The items of a loop share one reading, and each attempt has its own.
	p.Run(play("localhost", "tasks: [look: {}, {look: {}, loop: [1, 2, 3]}, look: {}, {look: {}, register: r, until: r.attempts == 2, delay: 0}]")).WantOK()
	if len(seen) != 5 {
		t.Errorf("%d readings, want 5", len(seen))
	}
}
