package runner

import (
	"context"
	"slices"
	"sync"

	"example.com/runner/internal/diag"
	"example.com/runner/runner/internal/playbook"
)

// freeSchedule lets each host go through a play at its own pace. Each has a copy of the playRun,
// and they take turns at the scheduler's work, so only modules run side by side, as in a linear play.
type freeSchedule struct {
	turn      sync.Mutex
	forks     chan struct{}
	throttles map[diag.Pos]chan struct{}
	vars      *batchVars // the newest
}

// runFreely is runSections for the strategies free and host_pinned, where a host keeps its fork to the end.
func (p *playRun) runFreely(ctx context.Context, pinned bool) {
	schedule := &freeSchedule{forks: make(chan struct{}, p.Forks), throttles: map[diag.Pos]chan struct{}{}, vars: p.vars}
	places := make(chan struct{}, len(p.batch))
	if pinned {
		places = make(chan struct{}, p.Forks)
	}
	copies := make([]playRun, len(p.batch))
	var all sync.WaitGroup
	for i, h := range p.batch {
		own := &copies[i]
		*own = *p
		own.free, own.handlers.list = schedule, slices.Clone(p.handlers.list)
		places <- struct{}{}
		all.Go(func() {
			defer func() { <-places }()
			schedule.turn.Lock()
			defer schedule.turn.Unlock()
			own.runSections(ctx, []*host{h})
		})
	}
	all.Wait()
	for _, own := range copies {
		p.ended, p.started, p.lastTask = p.ended || own.ended, p.started || own.started, own.lastTask
		p.roleDefaults, p.roleVars = roleLayers([]*playbook.Role{{Defaults: p.roleDefaults, Vars: p.roleVars}, {Defaults: own.roleDefaults, Vars: own.roleVars}})
		for _, added := range own.handlers.list {
			if !slices.ContainsFunc(p.handlers.list, func(known *handler) bool { return known.key == added.key }) {
				p.handlers.list = append(p.handlers.list, added)
			}
		}
	}
	p.refreshVars()
}

// stepAside waits for the host's place under forks and throttle, and lets other hosts go on until
// rejoin is called. due is false if the host was stopped meanwhile.
func (p *playRun) stepAside(task *playbook.Task, throttle int, h *host) (rejoin func(), due bool) {
	s := p.free
	if s == nil {
		return func() {}, true
	}
	limits := []chan struct{}{s.forks}
	if throttle > 0 {
		if s.throttles[task.Pos] == nil {
			s.throttles[task.Pos] = make(chan struct{}, throttle)
		}
		limits = slices.Insert(limits, 0, s.throttles[task.Pos])
	}
	s.turn.Unlock()
	for _, limit := range limits {
		limit <- struct{}{}
	}
	s.turn.Lock()
	due, p.vars = h.active(), s.vars
	s.turn.Unlock()
	return func() {
		// The turn first, so that the next host sees this one's failure before it starts.
		s.turn.Lock()
		for _, limit := range limits {
			<-limit
		}
	}, due
}
