package runner

import (
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"example.com/runner/internal/event"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/playbook"
)

// frame is what the blocks around a task mean for a failure in it.
type frame struct {
	rescuable bool
	// keepGoing postpones any_errors_fatal and max_fail_percentage to the end of a block.
	keepGoing bool
	handler   *handler
}

// runTasks takes the hosts through the tasks in step, each task on all hosts before the next.
func (p *playRun) runTasks(ctx context.Context, tasks []*playbook.Task, hosts []*host, f frame) {
	for _, task := range tasks {
		if hosts = hostsWhere(hosts, (*host).active); len(hosts) == 0 || ctx.Err() != nil {
			return
		}
		switch {
		case task.Block != nil:
			p.runBlock(ctx, task, hosts, f)
		case f.handler == nil && !p.selects(task):
			noteSelection(task, hosts, false)
		case p.started || p.startsAt(task, p.scope(&task.Context, hosts[0]).env()):
			p.started = true
			confirmed := p.confirmed(ctx, task, hosts, f)
			if noteSelection(task, hosts, confirmed); confirmed {
				p.runTask(ctx, task, hosts, f)
			}
		default:
			noteSelection(task, hosts, false)
		}
	}
}

func (p *playRun) runBlock(ctx context.Context, task *playbook.Task, hosts []*host, f frame) {
	block := task.Block
	if block.RoleKey != "" {
		p.runRole(ctx, block, hosts, f)
		return
	}
	inner := f
	inner.rescuable = f.rescuable || len(block.Rescue) > 0
	if block.KeepGoing {
		inner.keepGoing = true
		for _, entry := range block.Body {
			p.despiteFailure(hosts, func() { p.runTasks(ctx, []*playbook.Task{entry}, hosts, inner) })
		}
		inner.keepGoing = f.keepGoing
		p.judgeFailures(task, hosts, inner)
	} else {
		p.runTasks(ctx, block.Body, hosts, inner)
	}
	if len(block.Rescue) > 0 {
		rescued := hostsWhere(hosts, func(h *host) bool { return h.failing && !h.lost })
		for _, h := range rescued {
			h.failing = false
		}
		p.runTasks(ctx, block.Rescue, rescued, f)
	}
	p.despiteFailure(hosts, func() { p.runTasks(ctx, block.Always, hosts, f) })
}

// despiteFailure lets failing hosts take part in work, and leaves them failing unless it clears their errors.
func (p *playRun) despiteFailure(hosts []*host, work func()) {
	failing := hostsWhere(hosts, func(h *host) bool { return h.failing })
	clearings := make([]int, len(failing))
	for i, h := range failing {
		h.failing, clearings[i] = false, h.clearings
	}
	work()
	for i, h := range failing {
		h.failing = h.failing || h.clearings == clearings[i]
	}
}

// runRole skips a role that the host has been through. One whose tasks were all skipped does not count.
func (p *playRun) runRole(ctx context.Context, role *playbook.Block, hosts []*host, f frame) {
	hosts = hostsWhere(hosts, func(h *host) bool { return !role.Once || !h.rolesRun[role.RoleKey] })
	before := make([]int, len(hosts))
	for i, h := range hosts {
		before[i] = h.tasksRun
	}
	p.runTasks(ctx, role.Body, hosts, f)
	for i, h := range hosts {
		h.rolesRun[role.RoleKey] = h.rolesRun[role.RoleKey] || h.tasksRun > before[i]
		h.endedRole = false
	}
}

func (p *playRun) runTask(ctx context.Context, task *playbook.Task, hosts []*host, f frame) {
	switch {
	case task.Module == playbook.Meta:
		p.runMeta(ctx, task, hosts, f)
	case task.Include != nil:
		p.runInclude(ctx, task, hosts, f)
	default:
		p.runModule(ctx, task, hosts, f)
	}
}

func (p *playRun) runModule(ctx context.Context, task *playbook.Task, hosts []*host, f frame) {
	module := p.modules[task.Module]
	env := p.scope(&task.Context, hosts[0]).env()
	once, throttle, fatal := false, 0, false
	if err := distinct(evalSetting(env, task.RunOnce, &once), evalSetting(env, task.Throttle, &throttle),
		evalSetting(env, task.AnyErrorsFatal, &fatal)); err != nil {
		p.failAll(task, hosts, err, f)
		return
	}
	runners := hosts
	if once || module.oncePerBatch {
		runners = hosts[:1]
	}
	if once && p.free != nil {
		p.warn(task.Pos.String() + ": with the strategy " + string(p.strategy) + ", a run_once task runs on every host")
	}
	rejoin, due := p.stepAside(task, throttle, hosts[0])
	if !due {
		rejoin()
		return
	}
	base := p.startTask(task, runners, f)

	var group errgroup.Group
	group.SetLimit(p.Forks)
	if throttle > 0 {
		group.SetLimit(min(throttle, p.Forks))
	}
	var halt atomic.Bool
	outcomes := make([]*outcome, len(runners))
	for i, h := range runners {
		recipients := []*host{h}
		if len(runners) < len(hosts) {
			recipients = hosts
		}
		group.Go(func() error {
			if !halt.Load() && ctx.Err() == nil {
				e := &execution{play: p, task: task, host: h, recipients: recipients, event: base, rescuable: f.rescuable}
				outcomes[i] = e.run(ctx, func(ctx context.Context, a *attempt) *outcome { return a.perform(ctx, module) })
				if throttle > 0 && fatal && !f.keepGoing && outcomes[i].stopsHost() {
					halt.Store(true)
				}
				if f.handler != nil {
					p.notePayment(f.handler, task, recipients, outcomes[i])
				}
			}
			return nil
		})
	}
	_ = group.Wait() // a host's failure is its outcome, so that it cancels no other
	rejoin()

	for i, o := range outcomes {
		if o != nil {
			p.record(task, runners[i], o, f)
		}
	}
	if len(runners) < len(hosts) && !hosts[0].active() {
		p.haltHosts(hosts, f)
	}
	if task.Module == "add_host" || task.Module == "group_by" {
		p.groups.forget()
	}
	p.judgeFailures(task, hosts, f)
}

// startTask announces a task, and returns what its events have in common.
func (p *playRun) startTask(task *playbook.Task, hosts []*host, f frame) Event {
	base := p.taskEvent(task, hosts[0], f)
	p.lastTask = base.Task
	start := base
	start.Kind, start.Hosts = event.TaskStart, hostNames(hosts)
	p.emit(start)
	return base
}

func (p *playRun) taskEvent(task *playbook.Task, h *host, f frame) Event {
	return Event{Play: p.name, Task: taskName(task, p.scope(&task.Context, h).env()), Module: task.Module,
		Source: task.Pos.String(), Handler: f.handler != nil}
}

// failAll fails a task that could not even start.
func (p *playRun) failAll(task *playbook.Task, hosts []*host, err error, f frame) {
	base := p.startTask(task, hosts, f)
	for _, h := range hosts {
		o := failure(err)
		(&execution{play: p, task: task, host: h, event: base}).report(event.HostResult, o, "")
		p.record(task, h, o, f)
	}
	p.judgeFailures(task, hosts, f)
}

// record counts an outcome and acts on it.
func (p *playRun) record(task *playbook.Task, h *host, o *outcome, f frame) {
	totals := &h.totals
	if o.status != event.Skipped {
		h.tasksRun++
	}
	switch {
	case o.status == event.Skipped:
		totals.Skipped++
	case o.status == event.Deferred:
		totals.Deferred++
	case o.status == event.Unreachable && !o.ignored:
		totals.Unreachable++
		h.unreachable, h.lost = true, true
	case o.status == event.Failed && !o.ignored:
		h.failing = true
		if f.rescuable {
			totals.Rescued++
			h.setVars.update(value.NewDict("ansible_failed_result", o.registered(),
				"ansible_failed_task", failedTask(task, p.scope(&task.Context, h), o)))
		} else {
			totals.Failed++
			h.lost = true
		}
	default:
		totals.OK++
		if o.ignored {
			totals.Ignored++
		}
		if o.changed {
			totals.Changed++
		}
	}
	if o.changed && o.err == nil {
		for _, handler := range o.notifies {
			h.notified[handler.key] = true
		}
	}
	p.resume(h, o.couldNotify, debtSkipped)
}

// judgeFailures stops all hosts if any_errors_fatal or max_fail_percentage says so.
func (p *playRun) judgeFailures(task *playbook.Task, hosts []*host, f frame) {
	if !slices.ContainsFunc(hosts, func(h *host) bool { return h.failing || h.unreachable }) {
		return
	}
	defer p.refreshVars()
	if f.keepGoing {
		return
	}
	var fatal bool
	if evalSetting(p.scope(&task.Context, hosts[0]).env(), task.AnyErrorsFatal, &fatal) != nil {
		fatal = true // in doubt, stop
	}
	lost := hostsWhere(p.batch, func(h *host) bool { return h.lost })
	switch {
	case fatal && f.rescuable && !slices.ContainsFunc(hosts, func(h *host) bool { return h.unreachable }):
		p.haltHosts(hosts, f)
	case fatal:
		p.stop("any_errors_fatal is set", lost)
	case p.maxFailPercentage != nil && float64(len(lost))*100 > *p.maxFailPercentage*float64(len(p.batch)):
		p.stop("that is over max_fail_percentage", lost)
	}
}

func (p *playRun) stop(why string, lost []*host) {
	if !p.stopped && len(lost) < len(p.batch) {
		p.notice("stopping all hosts: %s failed and %s", listed(hostNames(lost)), why)
	}
	p.stopped = true
	p.haltHosts(p.batch, frame{})
}

// haltHosts makes hosts share another's failure, without counting it as theirs.
func (p *playRun) haltHosts(hosts []*host, f frame) {
	for _, h := range hosts {
		h.failing, h.lost = true, h.lost || !f.rescuable
	}
}
