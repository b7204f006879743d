package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/internal/event"
	"example.com/runner/runner/internal/pending"
)

// PendingHandlers lists those on the machines that the run has sent a command so far.
// unread says, by machine, why some may be missing.
func (h Reader) PendingHandlers() (found []event.Pending, unread map[string]error) {
	r := h.call.vars.run
	return r.stillOwed(), r.owed.Unread()
}

// stillOwed has one line for the records that several tasks or runs left for a handler.
func (r *run) stillOwed() []event.Pending {
	type line struct {
		event.Pending
		sudo bool
	}
	remaining, places := r.owed.Remaining(), map[line]int{}
	slices.SortFunc(remaining, func(a, b pending.Remainder) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Handler, b.Handler), cmp.Compare(a.Clear, b.Clear))
	})
	var all []event.Pending
	for _, left := range remaining {
		key := line{event.Pending{Host: left.Host, Role: left.Role, Handler: left.Handler, Claimed: left.Claimed,
			Reason: left.Reason, Machine: left.Machine}, strings.HasPrefix(left.Clear, "sudo ")}
		if i, known := places[key]; known {
			_, files, _ := strings.Cut(left.Clear, "rm")
			all[i].Clear += files
			continue
		}
		places[key], key.Clear = len(all), left.Clear
		all = append(all, key.Pending)
	}
	return all
}

func (h *handler) keyFor(host *host) string { return pending.Key(host.name, h.role, h.name) }

func (a *attempt) recordOf(handler *handler) pending.Record {
	p, use := a.play, a.play.use(handler, a.host)
	hide := p.secrets.Text
	record := pending.Record{Key: handler.keyFor(a.host), Host: p.secrets.Name(a.host.name),
		Role: hide(handler.role), Handler: hide(handler.name),
		Use: use.identity(p.playID), Run: p.id, Idle: use.idle()}
	if name := a.task.Register; name != "" && (handler.task.Include != nil || slices.Contains(use.reads, name)) {
		if record.Register = name; a.task.Loop != nil {
			item, _ := a.scope.locals.Get(a.task.Loop.Var)
			record.Item = p.itemDigest(item)
		}
	}
	return record
}

// promise records the handlers that the task notifies, on the machine that it is about to change.
func (a *attempt) promise(ctx context.Context, c *call) error {
	if len(a.notifies) == 0 || !a.play.keepsHandlers || a.onlyReads {
		return nil
	}
	if _, err := c.lock(ctx); err != nil {
		return err
	}
	a.recorded = true
	return Hint(a.writeRecords(ctx, c, a.notifies), "set runner_state_dir to a folder that can be written, or \"pending_handlers: false\" on the play")
}

func (a *attempt) writeRecords(ctx context.Context, c *call, handlers []*handler) error {
	access, err := c.access()
	if err == nil {
		err = c.greet(ctx, access)
	}
	if err != nil {
		return err
	}
	records := make([]pending.Record, len(handlers))
	for i, handler := range handlers {
		records[i] = a.recordOf(handler)
	}
	added, err := a.play.owed.Add(ctx, c.login(access).store, records)
	a.promised = append(a.promised, added...)
	return err
}

// reconcile makes the records fit how the attempt ended.
func (a *attempt) reconcile(o *outcome) {
	p := a.play
	if notifies := o.err == nil && o.changed; !notifies && !o.stopsHost() {
		p.clear(a.host, a.promised)
		return
	} else if notifies && !a.recorded && p.keepsHandlers && !p.Check {
		// The task changed no machine, as when changed_when alone says so. The records go where the handlers will run.
		for _, notified := range a.notifies {
			calls := p.callsOf(notified.task, a.host)
			if len(calls) == 0 {
				calls = []*call{a.newCall()}
			}
			if err := a.writeRecords(p.unstoppable, calls[0], []*handler{notified}); err != nil {
				a.newCall().warn(fmt.Sprintf("the handler %q is lost if this run ends before it: %v", notified.name, err))
			}
		}
	}
	a.kept = append(a.kept, a.promised...)
}

// withdrawAfterFailure takes back all records of a task whose failure the play deals with.
// After any other failure they stay, since what the task left behind is unknown.
func (e *execution) withdrawAfterFailure(ctx context.Context, o *outcome) {
	rescued := e.rescuable && o.status == event.Failed && ctx.Err() == nil
	if o.err != nil && (o.ignored || rescued) {
		e.play.clear(e.host, e.kept)
	}
}

func (p *playRun) clear(h *host, entries []*pending.Entry) {
	if p.Check || len(entries) == 0 {
		return
	}
	if err := p.owed.Clear(p.unstoppable, entries); err != nil {
		p.emit(Event{Kind: event.Warning, Host: h.name, Message: fmt.Sprintf("the handler %q stays pending: %v", entries[0].Handler, err)})
	}
}

func (r *run) sweepRecords() {
	if r.Check {
		return
	}
	if err := r.owed.Sweep(r.unstoppable); err != nil {
		r.warn(fmt.Sprintf("remove the records of handlers that have run: %v", err))
	}
}
