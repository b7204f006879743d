package runner_test

import "testing"

func TestAStartThatNoHostComesToIsNoSuccess(t *testing.T) {
	p, j := newProject(t)
	p.Options.StartAtTask = "Work"
	p.Run(play("a", "tasks: [group_by: {key: due}]") + play("due", "tasks: [{name: Work, note: one}]") + play("a", "tasks: [note: two]")).
		WantFailed("no host came to the task")
	j.want(t, "")
}
