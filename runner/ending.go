package runner

import (
	"context"
	"maps"
	"slices"
	"sync"

	"example.com/runner/internal/mask"
)

// Ending is what a run has done, with secrets masked.
type Ending struct {
	Playbooks, Tags, SkipTags []string
	Limit, Operator           string
	// Changed are the tasks that altered something, in the order of their first change.
	Changed []ChangedTask
	// Failed are the hosts that failed or were unreachable.
	Failed []string `mask:"name"`
	// CutShort means that the run was interrupted, or that a play could not start.
	CutShort bool
}

// ChangedTask is a task, and the hosts on which it altered something.
type ChangedTask struct {
	Name   string
	Module string   `mask:"-"`
	Hosts  []string `mask:"name"`
}

// AtEnd has work called after the last play, however the run ends, while its connections are still
// open. An error from work is a warning. In check mode it is not called.
func (h Reader) AtEnd(work func(ctx context.Context, ending Ending) error) {
	if h.call.attempt.check {
		return
	}
	log := &h.call.vars.run.changes
	log.mu.Lock()
	defer log.mu.Unlock()
	log.atEnd = append(log.atEnd, work)
}

type changeLog struct {
	mu    sync.Mutex
	tasks []loggedTask
	hosts map[loggedTask]map[string]bool
	atEnd []func(context.Context, Ending) error
}

type loggedTask struct{ name, module string }

func (a *attempt) logChange(o *outcome) {
	if !o.changed || a.check || a.play.modules[a.task.Module].steers {
		return
	}
	log, task, host := &a.play.changes, loggedTask{a.event.Task, a.task.Module}, a.host.name
	if a.delegate != "" {
		host = a.delegate
	}
	log.mu.Lock()
	defer log.mu.Unlock()
	if log.hosts == nil {
		log.hosts = map[loggedTask]map[string]bool{}
	}
	if log.hosts[task] == nil {
		log.tasks, log.hosts[task] = append(log.tasks, task), map[string]bool{}
	}
	log.hosts[task][host] = true
}

// end is called when no task runs any more.
func (r *run) end(cutShort bool) {
	if len(r.changes.atEnd) == 0 {
		return
	}
	ending := Ending{Playbooks: r.Playbooks, Tags: r.Tags, SkipTags: r.SkipTags, Limit: r.Limit, Operator: operator(), CutShort: cutShort}
	for _, task := range r.changes.tasks {
		ending.Changed = append(ending.Changed, ChangedTask{task.name, task.module, slices.Sorted(maps.Keys(r.changes.hosts[task]))})
	}
	for _, totals := range r.summary().Totals {
		if totals.Failed+totals.Unreachable > 0 {
			ending.Failed = append(ending.Failed, totals.Host)
		}
	}
	for _, work := range r.changes.atEnd {
		if err := work(r.unstoppable, mask.Fields(r.secrets, ending)); err != nil {
			r.warn(err.Error())
		}
	}
}
