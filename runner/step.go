package runner

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"example.com/runner/runner/internal/playbook"
)

// stepper holds the answers to the questions of Options.Step.
type stepper struct {
	sync.Mutex
	continued bool
}

// confirmed asks whether to run a task. As in Ansible, anything but yes or continue leaves it out.
func (p *playRun) confirmed(ctx context.Context, task *playbook.Task, hosts []*host, f frame) bool {
	// A handler is owed by a change that the operator has agreed to.
	if !p.Step || f.handler != nil || task.Module == playbook.Meta {
		return true
	}
	p.stepper.Lock()
	defer p.stepper.Unlock()
	if p.stepper.continued {
		return true
	}
	name := taskName(task, p.scope(&task.Context, hosts[0]).env())
	answer, err := p.asker()(ctx, fmt.Sprintf("Run %q? (N)o, (y)es, (c)ontinue without asking:", name), false)
	if err != nil {
		if ctx.Err() == nil {
			p.failAll(task, hosts, fmt.Errorf("ask whether to run the task: %w", err), f)
		}
		return false
	}
	switch strings.ToLower(strings.TrimSpace(answer)) {
	case "c", "continue":
		p.stepper.continued = true
		return true
	case "y", "yes":
		return true
	}
	return false
}
