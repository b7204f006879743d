package runner

import (
	"sync"
	"sync/atomic"

	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/pending"
)

// host is what a run remembers of one host.
type host struct {
	name string
	// Other hosts' tasks read these through hostvars while they change.
	facts, bareFacts      sharedDict
	includedVars, setVars sharedVars
	// leftOut has each taskKind whose last task the run's flags kept from the host.
	leftOut sync.Map

	// The rest belongs to the scheduler, or to the host's own task while it runs.
	totals Totals
	// failing makes the host skip tasks until a rescue or an always.
	failing bool
	// lost means that nothing can rescue it: it takes no part in later plays.
	lost, unreachable bool
	gathered          bool // some play has gathered its facts
	hostPlayState
}

// hostPlayState starts afresh with each play.
type hostPlayState struct {
	ended     bool // by meta
	endedRole bool
	// pardoned keeps a host whose errors were cleared out of this play. clearings counts those that it reached itself.
	pardoned  bool
	clearings int
	fileVars  *value.Dict
	// includeVars are the loop variables of the includes that the host is inside.
	includeVars []*value.Dict
	// notified handlers are due, and handlerVars are the includeVars that they were included with; both by key.
	notified    map[string]bool
	handlerVars map[string][]*value.Dict
	debts       map[*pending.Entry]debt
	resumedBy   map[*pending.Entry]resumption
	paying      *payment // while a handler runs
	rolesRun    map[string]bool
	tasksRun    int
}

func (h *host) active() bool { return !h.failing && !h.unreachable && !h.ended && !h.endedRole }

func (r *run) host(name string) *host {
	known, ok := r.hosts.Load(name)
	if !ok {
		known, _ = r.hosts.LoadOrStore(name, &host{name: name, totals: Totals{Host: name}})
	}
	return known.(*host)
}

// sharedDict is replaced on every change, so that readers need no lock.
type sharedDict struct {
	current atomic.Pointer[value.Dict]
}

func (d *sharedDict) get() *value.Dict { return d.current.Load() }

func (d *sharedDict) update(entries *value.Dict) {
	for entries.Len() > 0 {
		old := d.current.Load()
		next := old.Clone()
		next.Update(entries)
		if d.current.CompareAndSwap(old, next) {
			return
		}
	}
}

func (d *sharedDict) clear() { d.current.Store(nil) }

func hostNames(hosts []*host) []string {
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = h.name
	}
	return names
}

func hostsWhere(hosts []*host, keep func(*host) bool) []*host {
	kept := make([]*host, 0, len(hosts))
	for _, h := range hosts {
		if keep(h) {
			kept = append(kept, h)
		}
	}
	return kept
}
