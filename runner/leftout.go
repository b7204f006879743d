package runner

import (
	"example.com/runner/runner/internal/playbook"
)

// taskKind is a module as one role uses it.
type taskKind struct{ role, module string }

// LeftOut reports whether --tags, --skip-tags or --start-at-task kept the task's own host from the last task
// so far that has this module in this role; "" is a play's own tasks. A module can so refuse work whose preparation did not run.
func (h Reader) LeftOut(role, module string) bool {
	_, found := h.call.attempt.host.leftOut.Load(taskKind{role, module})
	return found
}

func noteSelection(task *playbook.Task, hosts []*host, selected bool) {
	kind := taskKind{module: task.Module}
	if task.Role != nil {
		kind.role = task.Role.Name
	}
	for _, h := range hosts {
		if selected {
			h.leftOut.Delete(kind)
		} else {
			h.leftOut.Store(kind, true)
		}
	}
}
