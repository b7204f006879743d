package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/runner/internal/event"
	"example.com/runner/internal/transport"
	"example.com/runner/runner/internal/pending"
	"example.com/runner/runner/internal/playbook"
)

// owedHandlers is a run's view of the pending handlers on the machines that it has reached.
type owedHandlers struct {
	mu     sync.Mutex
	stores map[storeKey]*pending.Store
	// byHost are the stores that have, or had, a record for an inventory host.
	byHost map[string][]*pending.Store
	// claimed are the records that some play of this run has a handler for.
	claimed map[pending.Record]bool
}

type storeKey struct {
	conn     transport.Conn
	user     string
	stateDir string
}

func (o *owedHandlers) store(machine string, a access) *pending.Store {
	o.mu.Lock()
	defer o.mu.Unlock()
	key := storeKey{a.conn, a.keeper().User, a.stateDir}
	if o.stores == nil {
		o.stores, o.byHost, o.claimed = map[storeKey]*pending.Store{}, map[string][]*pending.Store{}, map[pending.Record]bool{}
	}
	if o.stores[key] == nil {
		o.stores[key] = pending.NewStore(machine, a.conn, a.keeper(), a.stateDir)
	}
	return o.stores[key]
}

// index notes whose records a store holds, after it was read or added to.
func (o *owedHandlers) index(store *pending.Store) {
	entries := store.Entries()
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, entry := range entries {
		if !slices.Contains(o.byHost[entry.Host], store) {
			o.byHost[entry.Host] = append(o.byHost[entry.Host], store)
		}
	}
}

// claim returns the stores that hold record, and notes that this run has its handler.
func (o *owedHandlers) claim(record pending.Record) []*pending.Store {
	o.mu.Lock()
	stores := slices.Clone(o.byHost[record.Host])
	o.mu.Unlock()
	if stores = slices.DeleteFunc(stores, func(s *pending.Store) bool { return !s.Has(record) }); len(stores) > 0 {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.claimed[record] = true
	}
	return stores
}

// PendingHandlers lists those on the machines that the run has sent a command so far.
// unread says, by machine, why some may be missing.
func (h Reader) PendingHandlers() (found []event.Pending, unread map[string]error) {
	o := &h.call.vars.run.owed
	found, unread = o.remaining(), map[string]error{}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, store := range o.stores {
		if err := store.Unread(); err != nil {
			unread[store.Machine] = err
		}
	}
	return found, unread
}

func (o *owedHandlers) remaining() []event.Pending {
	o.mu.Lock()
	defer o.mu.Unlock()
	var all []event.Pending
	for _, store := range o.stores {
		for _, entry := range store.Entries() {
			all = append(all, event.Pending{Host: entry.Host, Role: entry.Role, Handler: entry.Handler,
				Claimed: o.claimed[entry.Record], Machine: store.Machine, Clear: entry.Clear})
		}
	}
	slices.SortFunc(all, func(a, b event.Pending) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Handler, b.Handler), cmp.Compare(a.Clear, b.Clear))
	})
	// Root reaches the same folder with and without become.
	return slices.CompactFunc(all, func(a, b event.Pending) bool {
		return a.Handler != "" && a.Host == b.Host && a.Role == b.Role && a.Handler == b.Handler
	})
}

func (h *handler) record(host *host) pending.Record {
	return pending.Record{Host: host.name, Role: h.role, Handler: h.name}
}

// promise records the handlers that the task notifies, on the machine that it is about to change.
func (a *attempt) promise(ctx context.Context, c *call) error {
	if len(a.notifies) == 0 || !a.play.keepsHandlers || a.onlyReads {
		return nil
	}
	access, err := c.access()
	if err != nil {
		return err
	}
	if _, err := c.lock(ctx); err != nil {
		return err
	}
	records := make([]pending.Record, len(a.notifies))
	for i, handler := range a.notifies {
		records[i] = handler.record(a.host)
	}
	store := a.play.owed.store(c.vars.host.name, access)
	added, err := store.Add(ctx, records)
	if err != nil {
		return Hint(err, "set runner_state_dir to a folder that can be written, or \"pending_handlers: false\" on the play")
	}
	a.play.owed.index(store)
	a.promised = append(a.promised, added...)
	for _, record := range records {
		a.play.owed.claim(record)
	}
	return nil
}

// withdraw takes back the records of a task that turned out to owe nothing.
func (a *attempt) withdraw(o *outcome) {
	// What a failed change left behind is unknown, unless the playbook chose to go on.
	if o.err == nil && o.changed || o.stopsHost() {
		return
	}
	for _, record := range a.promised {
		a.play.clear(record)
	}
}

func (p *playRun) clear(record pending.Record) {
	if p.Check {
		return
	}
	for _, store := range p.owed.claim(record) {
		if err := store.Remove(p.unstoppable, record); err != nil {
			p.emit(Event{Kind: event.Warning, Host: record.Host, Message: fmt.Sprintf("the handler %q stays pending: %v", record.Handler, err)})
		}
	}
}

// resume notifies those of the handlers that an earlier run left pending for the host.
func (p *playRun) resume(h *host, handlers []*handler) {
	for _, handler := range handlers {
		if p.keepsHandlers && !h.handled[handler.key] && len(p.owed.claim(handler.record(h))) > 0 {
			h.notified[handler.key] = true
		}
	}
}

// resumeAll comes before a play's last flush, for the handlers whose tasks did not come up.
func (p *playRun) resumeAll(ctx context.Context) {
	if !p.keepsHandlers || len(p.handlers.list) == 0 {
		return
	}
	var reads errgroup.Group
	reads.SetLimit(p.Forks)
	for _, h := range hostsWhere(p.batch, func(h *host) bool { return h.active() && !h.contacted.Load() }) {
		reads.Go(func() error {
			a := &attempt{execution: &execution{play: p, task: &playbook.Task{Context: p.play.Context}, host: h}}
			a.scope, a.task.Environment = p.scope(&a.task.Context, h), nil
			if _, err := a.newCall().run(ctx, true); err != nil && !errors.Is(err, context.Canceled) {
				p.emit(Event{Kind: event.Warning, Host: h.name, Message: fmt.Sprintf("cannot look for pending handlers: %v", err)})
			}
			return nil
		})
	}
	_ = reads.Wait() // each failure was reported
	for _, h := range p.batch {
		p.resume(h, p.handlers.list)
	}
}
