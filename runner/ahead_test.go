package runner_test

import (
	"cmp"
	"context"
	"errors"
	"strconv"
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

func TestLaterItemsHoldLittle(t *testing.T) {
	type holdArgs struct {
		Bytes  int    `yaml:"bytes"`
		Source string `yaml:"source" default:"small"`
	}
	var holding, most int
	// Its change notes how many items have an answer in hand.
	hold := runner.NewModule("hold", "", func(ctx context.Context, h runner.Reader, a holdArgs) (plan runner.Plan, err error) {
		if _, err := h.FindFile("files", a.Source); err != nil {
			return plan, err
		}
		result, err := h.Read(ctx, runner.Command{Args: []string{"head", "-c", strconv.Itoa(a.Bytes), "/dev/zero"}})
		if err != nil || len(result.Stdout) != a.Bytes {
			return plan, cmp.Or(err, errors.New("another item's answer"))
		}
		holding++
		plan.Add(runner.Change{Summary: "count", Apply: func(context.Context, runner.Writer) error {
			most, holding = max(most, holding), 0
			return nil
		}})
		return plan, nil
	}).PlansAhead()
	for arguments, want := range map[string]int{
		`bytes: "{{ item }}"`:            8,
		`bytes: 10000000`:                4,
		`bytes: "{{ 10000000 + item }}"`: 1,
		`bytes: 1, source: large`:        3,
		`bytes: 1, source: folder`:       1,
	} {
		p, _ := newProject(t, hold)
		p.Options.ExtraVars = nil // no lock, which would plan again
		p.Write("small", "")
		p.Write("large", strings.Repeat("x", 3<<20))
		p.Write("folder/file", "")
		holding, most = 0, 0
		p.Run(play("localhost", "tasks: [{hold: {"+arguments+"}, loop: [1, 2, 3, 4, 5, 6, 7, 8]}]")).WantOK()
		if most != want {
			t.Errorf("%s: %d items held an answer at once, want %d", arguments, most, want)
		}
	}
}
