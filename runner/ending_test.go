package runner_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"example.com/runner/runner"
)

func TestWorkAtTheEndIsToldWhatChanged(t *testing.T) {
	var endings []runner.Ending
	p, _ := newProject(t, runner.NewModule("later", "Waits for the end.", func(context.Context, runner.Reader, struct{}) (runner.Plan, error) {
		return runner.Plan{Changes: []runner.Change{{Passive: true, Apply: func(_ context.Context, h runner.Writer) error {
			h.AtEnd(func(_ context.Context, e runner.Ending) error {
				endings = append(endings, e)
				return errors.New("the end went wrong")
			})
			return nil
		}}}}, nil
	}))
	const tasks = `
tasks:
  - {later: , run_once: true}
  - {name: same, note: {text: x, same: true, token: hunter2-secret}}
  - {name: rehearsed, note: x, check_mode: true}
  - {name: grouped, group_by: {key: new}}
  - {name: use hunter2-secret, note: x, loop: [1, 2]}
  - {name: elsewhere, note: x, delegate_to: c}
`
	p.Check(play("web", tasks)).WantChanged()
	if len(endings) != 0 {
		t.Fatalf("check mode called the work: %+v", endings)
	}
	p.Run(play("web", tasks)).WantOK("the end went wrong")
	p.Run(play("web", tasks+"  - {note: {text: x, fail: true}, when: colour == 'red', any_errors_fatal: true}")).WantFailed()
	for i, failed := range []string{"[]", "[a]"} {
		if got, want := fmt.Sprint(endings[i].Changed, endings[i].Failed), "[{use ******** note [a b]} {elsewhere note [c]}] "+failed; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
