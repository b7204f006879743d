package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.com/runner/internal/event"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/pending"
	"example.com/runner/runner/internal/playbook"
)

// debt is how far a play has got with an earlier run's record.
type debt int

const (
	debtUnseen  debt = iota
	debtDue          // at the next flush
	debtSkipped      // by the handler's condition; a later task may bring it up again
	debtTried
)

// resumption is the use of a handler that took up a record.
type resumption struct {
	handler *handler
	vars    []*value.Dict
}

// payable lists the records of earlier runs that the handler, as it stands now, would pay for the host.
func (p *playRun) payable(handler *handler, h *host) []*pending.Entry {
	if !p.keepsHandlers {
		return nil
	}
	entries := slices.DeleteFunc(p.owed.Owed(handler.keyFor(h)), func(e *pending.Entry) bool { return e.Run == p.id })
	if len(entries) == 0 {
		return nil
	}
	use := p.use(handler, h).identity(p.playID)
	return slices.DeleteFunc(entries, func(e *pending.Entry) bool {
		_, registered := h.setVars.lookup(e.Register)
		switch {
		case !e.PaidBy(use):
			p.owed.Decline(e, "it was recorded for another play or other parameters")
		case p.owed.Foreign(e) && p.notifiesOnlyAsRoot(h):
			p.owed.Decline(e, "another user recorded it, and this play notifies only as root")
		case e.Register != "" && !registered && handler.task.Include == nil:
			p.owed.Claim(e, fmt.Sprintf("it reads the result %q, whose task did not run", e.Register))
		default:
			if h.debts[e] != debtSkipped {
				p.owed.Claim(e, "")
			}
			return false
		}
		return true
	})
}

// notifiesOnlyAsRoot means that the play never leaves a record in a user's folder, where anyone could put one.
func (p *playRun) notifiesOnlyAsRoot(h *host) bool {
	return !slices.ContainsFunc(slices.Concat(p.notifiers, p.handlers.tasks()), func(task *playbook.Task) bool {
		env, become, user := p.scope(&task.Context, h).env(), false, "root"
		return errors.Join(evalSetting(env, task.Become, &become), evalSetting(env, task.BecomeUser, &user)) != nil || !become || user != "root"
	})
}

// resume makes the handlers due that an earlier run left pending for the host, unless they have got past limit.
func (p *playRun) resume(h *host, handlers []*handler, limit debt) {
	for _, handler := range handlers {
		for _, e := range p.payable(handler, h) {
			if h.debts[e] <= limit {
				h.debts[e], h.resumedBy[e] = debtDue, resumption{handler, h.handlerVars[handler.key]}
			}
		}
	}
}

// due lists the records of earlier runs that wait for a handler of this name at the next flush.
func (p *playRun) due(handler *handler, h *host) []*pending.Entry {
	if len(h.debts) == 0 {
		return nil
	}
	return slices.DeleteFunc(p.owed.Owed(handler.keyFor(h)), func(e *pending.Entry) bool { return h.debts[e] != debtDue })
}

// payDisplaced runs each earlier use of the handler that took up a record, if a later include of its role
// has replaced it since.
func (p *playRun) payDisplaced(ctx context.Context, current *handler, h *host, f frame) {
	for due := p.due(current, h); len(due) > 0 && h.active() && ctx.Err() == nil; due = p.due(current, h) {
		payable := p.payable(current, h)
		if due = slices.DeleteFunc(due, func(e *pending.Entry) bool { return slices.Contains(payable, e) }); len(due) == 0 {
			return
		}
		first := due[0]
		h.startPaying(slices.DeleteFunc(due, func(e *pending.Entry) bool { return e.Params != first.Params }), h.resumedBy[first].vars)
		f.handler = h.resumedBy[first].handler
		p.runHandler(ctx, []*host{h}, f)
	}
}

// payment is one turn of a handler on a host.
type payment struct {
	entries      []*pending.Entry
	vars         []*value.Dict // of the includes that the handler came from
	ran, settled bool
}

// beginPayment lists what the handler's turn is for: this play's own records, and those of earlier runs.
func (p *playRun) beginPayment(due *handler, h *host) {
	p.resume(h, []*handler{due}, debtSkipped)
	delete(h.notified, due.key)
	entries := slices.DeleteFunc(p.owed.Owed(due.keyFor(h)), func(e *pending.Entry) bool {
		return h.debts[e] != debtDue && (e.Run != p.id || e.Play != p.playID)
	})
	h.startPaying(entries, h.handlerVars[due.key])
}

func (h *host) startPaying(entries []*pending.Entry, vars []*value.Dict) {
	for _, e := range entries {
		h.debts[e] = debtTried
	}
	h.paying = &payment{entries: entries, vars: vars}
}

// notePayment takes the outcome of the handler, or of a task that it includes.
func (p *playRun) notePayment(handler *handler, task *playbook.Task, hosts []*host, o *outcome) {
	for _, h := range hosts {
		switch {
		case o.status == event.Unreachable:
			h.paying.settled = true // with nothing paid, even if the play goes on
		case o.status != event.Skipped:
			h.paying.ran = true
		}
	}
	if handler.task == task && o.finished() {
		p.settle(handler, hosts[0])
	}
}

// settle clears what a handler that did not fail has paid. Skipping pays only for this run's own
// changes, as the play then decides with all that it knows of them.
func (p *playRun) settle(handler *handler, h *host) {
	pay := h.paying
	if pay.settled {
		return
	}
	pay.settled = true
	var paid []*pending.Entry
	for _, e := range pay.entries {
		switch {
		case !pay.ran && e.Run != p.id && !e.Idle:
			h.debts[e] = debtSkipped
			p.owed.Claim(e, "it was skipped, as its condition is false or its loop is empty")
		case pay.ran && !p.Check && p.onlyChecks(handler.task, h):
			p.owed.Claim(e, "it ran only in check mode")
		default:
			paid = append(paid, e)
		}
	}
	p.clear(h, paid)
}

// onlyChecks reports whether the task asks for check mode.
func (p *playRun) onlyChecks(task *playbook.Task, h *host) bool {
	var check bool
	return evalSetting(p.scope(&task.Context, h).env(), task.CheckMode, &check) != nil || check
}

// noteNotifiers keeps one task for each way in which the tasks that notify reach a machine.
func (p *playRun) noteNotifiers(tasks []*playbook.Task) {
	playbook.Walk(tasks, func(task *playbook.Task) {
		if task.Notify == nil || task.Include != nil || p.modules[task.Module].steers {
			return
		}
		if !slices.ContainsFunc(p.notifiers, func(known *playbook.Task) bool { return routeOf(known) == routeOf(task) }) {
			p.notifiers = append(slices.Clip(p.notifiers), task)
		}
	})
}

// routeOf is the keywords that say where and as whom a task runs.
func routeOf(task *playbook.Task) (route [6]string) {
	for i, setting := range []*playbook.Setting{task.DelegateTo, task.Connection, task.Port, task.RemoteUser, task.Become, task.BecomeUser} {
		if setting != nil {
			route[i] = value.Repr(setting.Value)
		}
	}
	if task.DelegateTo != nil && !value.Literal(task.DelegateTo.Value) {
		route[0] += task.Pos.String()
	}
	return route
}

// callsOf are the ways in which a task would reach machines for a host, as far as that is known without running it.
func (p *playRun) callsOf(task *playbook.Task, h *host) []*call {
	bare := *task
	bare.Environment = nil
	s := p.scope(&task.Context, h)
	on := func(delegate string) *call {
		return (&attempt{execution: &execution{play: p, task: &bare, host: h}, scope: s, delegate: delegate}).newCall()
	}
	if task.DelegateTo == nil {
		return []*call{on("")}
	}
	scopes := []*scope{s}
	if task.Loop != nil {
		// Lookups are left out here and below, since some run commands.
		evaluated, _ := template.Env{Scope: s}.Eval(task.Loop.Items.Value)
		items, _ := evaluated.([]any)
		for _, item := range items {
			scopes = append(scopes, s.with(value.NewDict(task.Loop.Var, item)))
		}
	}
	var calls []*call
	seen := map[string]bool{}
	for _, s := range scopes {
		var delegate string
		if evalSetting(template.Env{Scope: s}, task.DelegateTo, &delegate) == nil && !seen[delegate] && p.Inventory.Has(delegate) {
			seen[delegate], calls = true, append(calls, on(delegate))
		}
	}
	return calls
}

// resumeAll comes before a play's last flush, for the handlers whose tasks did not come up. It first
// reads the machines that those tasks would have changed.
func (p *playRun) resumeAll(ctx context.Context) {
	if !p.keepsHandlers || len(p.handlers.list) == 0 {
		return
	}
	tasks, routes := slices.Clone(p.notifiers), map[[6]string]bool{}
	for _, task := range p.handlers.tasks() {
		if route := routeOf(task); !routes[route] {
			routes[route], tasks = true, append(tasks, task)
		}
	}
	var reads errgroup.Group
	reads.SetLimit(p.Forks)
	for _, h := range hostsWhere(p.batch, (*host).active) {
		reads.Go(func() error {
			for _, task := range tasks {
				for _, c := range p.callsOf(task, h) {
					c.lookForRecords(ctx)
				}
			}
			return nil
		})
	}
	_ = reads.Wait() // each failure was reported
	for _, h := range p.batch {
		p.resume(h, p.handlers.list, debtUnseen)
	}
}

func (c *call) lookForRecords(ctx context.Context) {
	r := c.vars.run
	access, err := c.access()
	if err != nil || r.owed.Seen(access.conn, access.stateDir) {
		return // a task that cannot say where it runs has recorded nothing
	}
	l := c.login(access)
	if l.unanswered.Load() {
		return
	}
	if err := c.greet(ctx, access); err != nil && ctx.Err() == nil {
		l.unanswered.Store(true)
		r.emit(Event{Kind: event.Warning, Host: c.vars.host.name, Message: fmt.Sprintf("cannot look for pending handlers: %v", err)})
	}
}
