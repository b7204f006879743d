package runner

import (
	"context"
	"errors"
	"slices"

	"example.com/runner/internal/event"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/playbook"
)

// inclusion is one pass through an include: what it names, and the loop variables for it.
type inclusion struct {
	target playbook.Target
	vars   *value.Dict
}

type loadedInclude struct {
	tasks     []*playbook.Task
	additions playbook.Additions
	err       error
}

// runInclude runs include_tasks or include_role. Hosts that name the same thing go through it together.
func (p *playRun) runInclude(ctx context.Context, task *playbook.Task, hosts []*host, f frame) {
	var once bool
	if err := evalSetting(p.scope(&task.Context, hosts[0]).env(), task.RunOnce, &once); err != nil {
		p.failAll(task, hosts, err, f)
		return
	}
	if once {
		hosts = hosts[:1]
	}
	base := p.taskEvent(task, hosts[0], f)
	loaded, passes, rounds := map[playbook.Target]loadedInclude{}, map[*host][]inclusion{}, 0
	for _, h := range hosts {
		e := &execution{play: p, task: task, host: h, recipients: []*host{h}, event: base, quiet: true}
		o := e.run(ctx, func(_ context.Context, a *attempt) *outcome {
			target, err := task.Target(a.scope.env())
			if err != nil {
				return failure(err)
			}
			include, known := loaded[target]
			if !known {
				include.tasks, include.additions, include.err = p.loader.Include(p.play, task, target)
				loaded[target] = include
			}
			if include.err != nil {
				return failure(include.err)
			}
			passes[h] = append(passes[h], inclusion{target, a.scope.locals})
			return &outcome{status: event.OK}
		})
		p.record(task, h, o, f)
		rounds = max(rounds, len(passes[h]))
	}
	p.judgeFailures(task, hosts, f)

	for round := range rounds {
		var targets []playbook.Target
		groups := map[playbook.Target][]*host{}
		for _, h := range hostsWhere(hosts, func(h *host) bool { return round < len(passes[h]) }) {
			target := passes[h][round].target
			if groups[target] == nil {
				targets = append(targets, target)
			}
			groups[target] = append(groups[target], h)
		}
		for _, target := range targets {
			group := groups[target]
			added := p.adopt(loaded[target].additions)
			p.noteNotifiers(loaded[target].tasks)
			for _, h := range group {
				h.includeVars = slices.Concat(h.includeVars, []*value.Dict{passes[h][round].vars})
				for _, handler := range added {
					h.handlerVars[handler.key] = h.includeVars
				}
			}
			p.runTasks(ctx, loaded[target].tasks, group, f)
			for _, h := range group {
				h.includeVars = h.includeVars[:len(h.includeVars)-1]
			}
		}
	}
}

// adopt gives the play an included role's handlers and, if it is public, its variables.
func (p *playRun) adopt(additions playbook.Additions) []*handler {
	added := p.handlers.add(p.run, p.play, additions.Handlers)
	for _, role := range additions.Used {
		if !slices.ContainsFunc(p.roles, func(known *playbook.Role) bool { return known.Dir == role.Dir }) {
			p.roles = append(slices.Clip(p.roles), role)
		}
	}
	if len(additions.Roles) > 0 {
		known := &playbook.Role{Defaults: p.roleDefaults, Vars: p.roleVars}
		p.roleDefaults, p.roleVars = roleLayers(append([]*playbook.Role{known}, additions.Roles...))
	}
	return added
}

func (p *playRun) runMeta(ctx context.Context, task *playbook.Task, hosts []*host, f frame) {
	meta, err := playbook.Into[playbook.MetaArgs](task.Args, p.scope(&task.Context, hosts[0]).env())
	switch {
	case err != nil:
	case meta.Action == "flush_handlers" && f.handler != nil:
		err = errors.New("a handler cannot flush handlers")
	case meta.Action == "end_role" && task.Role == nil:
		err = errors.New("end_role is outside a role")
	case task.Loop != nil:
		err = errors.New("meta cannot loop")
	}
	if err != nil {
		p.failAll(task, hosts, err, f)
		return
	}
	if meta.Action == "end_play" || meta.Action == "end_batch" {
		hosts = hosts[:1] // the first host's condition decides for all
	}
	chosen := hostsWhere(hosts, func(h *host) bool {
		s := p.scope(&task.Context, h)
		ok, _, err := holds(s.env(), task.When)
		if ok && meta.Action == "reset_connection" {
			err = p.resetConnection(s)
		}
		if err != nil {
			p.failAll(task, []*host{h}, err, f)
		}
		return ok && err == nil
	})
	if len(chosen) == 0 {
		return
	}
	if f.handler != nil {
		for _, h := range chosen {
			h.paying.ran = true
		}
	}
	switch meta.Action {
	case "flush_handlers":
		p.flushHandlers(ctx, chosen, f)
	case "end_play", "end_batch", "end_host":
		if meta.Action != "end_host" {
			chosen, p.ended = p.batch, meta.Action == "end_play"
		}
		for _, h := range chosen {
			h.ended = true
		}
		p.refreshVars()
	case "clear_host_errors":
		p.clearHostErrors(chosen)
	case "end_role":
		for _, h := range chosen {
			h.endedRole = true
		}
	case "clear_facts":
		for _, h := range chosen {
			h.facts.clear()
			h.bareFacts.clear()
		}
	}
}

func (p *playRun) resetConnection(s *scope) error {
	target, err := s.connectionTarget()
	if err == nil {
		p.network.Conn(target).Reset()
	}
	return err
}
