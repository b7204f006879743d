package runner_test

import (
	"context"
	"testing"
)

func TestStepAsksUntilToldToContinue(t *testing.T) {
	p, j := newProject(t)
	answers := []string{"y", "", "no", "c"}
	p.Options.Step = true
	p.Options.Ask = func(context.Context, string, bool) (answer string, _ error) {
		answer, answers = answers[0], answers[1:]
		return answer, nil
	}
	p.Run(play("a", "tasks: [note: one, note: two, block: [note: three, note: four], note: five]") + play("b", "tasks: [note: six]")).WantOK()
	j.want(t, "a one; a four; a five; b six")
}
