package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/playbook"
)

type handler struct {
	task *playbook.Task
	// key is the role and name. It stays the same from run to run, and when a role is loaded again.
	key        string
	role, name string
	names      []string
}

// handlerTable is a play's handlers, in the order that they run.
type handlerTable struct {
	list []*handler
}

// add returns the handlers that it made. Of two with one name, the first counts within a file, and else the later.
func (t *handlerTable) add(r *run, play *playbook.Play, tasks []*playbook.Task) (made []*handler) {
	unnamed, seen := map[string]int{}, map[diag.Pos]bool{}
	for _, task := range tasks {
		if task.Name == nil && seen[task.Pos] {
			continue // its role is used twice
		}
		seen[task.Pos] = true
		env := r.staticScope(play, &task.Context, nil).env()
		added := &handler{task: task, name: ownName(task, env)}
		if task.Role != nil {
			added.role = task.Role.Name
		}
		if task.Name != nil {
			added.names = []string{added.name, taskName(task, env)}
		} else {
			// Several may listen to one topic; their order tells them apart.
			added.name = fmt.Sprintf("%s (listens to %s)", added.name, listed(task.Listen))
			if unnamed[added.role+added.name]++; unnamed[added.role+added.name] > 1 {
				added.name += fmt.Sprint(" ", unnamed[added.role+added.name])
			}
		}
		added.key = added.role + " : " + added.name
		i := slices.IndexFunc(t.list, func(known *handler) bool { return known.key == added.key })
		switch {
		case i < 0:
			t.list = append(t.list, added)
		case t.list[i].task.Pos.File == task.Pos.File && t.list[i].task.Pos != task.Pos:
			continue
		default:
			t.list[i] = added
		}
		made = append(made, added)
	}
	return made
}

func (t *handlerTable) tasks() []*playbook.Task {
	tasks := make([]*playbook.Task, len(t.list))
	for i, h := range t.list {
		tasks[i] = h.task
	}
	return tasks
}

// listensTo takes a topic with or without the handler's role before it.
func (h *handler) listensTo(topic string) bool {
	bare := topic
	if role := h.task.Role; role != nil && len(h.task.Listen) > 0 {
		bare = strings.TrimPrefix(strings.TrimPrefix(topic, role.FullName()+" : "), role.Name+" : ")
	}
	return slices.Contains(h.task.Listen, topic) || slices.Contains(h.task.Listen, bare)
}

// resolve finds, for each topic, the last handler of that name and all that listen to it.
func (t *handlerTable) resolve(topics []string) ([]*handler, error) {
	var found []*handler
	for _, topic := range topics {
		before, named := len(found), false
		for _, h := range slices.Backward(t.list) {
			isNamed := !named && slices.Contains(h.names, topic)
			if isNamed || h.listensTo(topic) {
				found, named = append(found, h), named || isNamed
			}
		}
		if len(found) == before {
			var known []string
			for _, h := range t.list {
				known = append(append(known, h.names[:min(1, len(h.names))]...), h.task.Listen...)
			}
			err := diag.Hint(fmt.Errorf("no handler is named or listens to %q", topic), "define it under \"handlers:\"")
			return nil, diag.Suggest(err, topic, known)
		}
	}
	return found, nil
}

// flushHandlers runs each notified handler once, in the order they were defined. It goes round
// again for those that a later one notified.
func (p *playRun) flushHandlers(ctx context.Context, hosts []*host, f frame) {
	type turn struct {
		host *host
		key  string
	}
	done := map[turn]bool{}
	for again := true; again; {
		again = false
		for i := 0; i < len(p.handlers.list) && ctx.Err() == nil; i++ { // an include may lengthen the list
			handler := p.handlers.list[i]
			for _, h := range hosts {
				p.payDisplaced(ctx, handler, h, f)
			}
			due := hostsWhere(hosts, func(h *host) bool {
				return h.active() && !done[turn{h, handler.key}] && (h.notified[handler.key] || len(p.due(handler, h)) > 0)
			})
			if len(due) == 0 {
				continue
			}
			for _, h := range due {
				done[turn{h, handler.key}] = true
				p.beginPayment(handler, h)
			}
			f.handler = handler
			p.runHandler(ctx, due, f)
			again = true
		}
	}
}

func (p *playRun) runHandler(ctx context.Context, hosts []*host, f frame) {
	depths := make([]int, len(hosts))
	for i, h := range hosts {
		depths[i] = len(h.includeVars)
		h.includeVars = slices.Concat(h.includeVars, h.paying.vars, []*value.Dict{p.replay(h, h.paying.entries)})
	}
	p.runTask(ctx, f.handler.task, hosts, f)
	for i, h := range hosts {
		// A module's own hosts are settled as each succeeds; this is for includes and run_once.
		if !h.failing && !h.unreachable && ctx.Err() == nil {
			p.settle(f.handler, h)
		}
		h.includeVars = h.includeVars[:depths[i]]
	}
}
