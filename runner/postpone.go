package runner

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"example.com/runner/internal/event"
	"example.com/runner/internal/transport"
)

// Postponed is work that a run leaves to a later one on purpose. A run without a failure then exits with 3.
type Postponed struct {
	// Reason completes "left for a later run, since".
	Reason string
	// Rest, if set, are the hosts that are left: no further batch or play starts.
	// Otherwise the run goes on without the task's host, as if --limit had left it out.
	Rest []string
	// Flags are added to the command that continues.
	Flags []string
}

type postponements struct {
	mu   sync.Mutex
	stop *Postponed
	// hosts are those that the run goes on without, each with its reason.
	hosts map[string]string
}

func (a *attempt) postpone(p *Postponed) {
	all := &a.play.postponed
	all.mu.Lock()
	defer all.mu.Unlock()
	a.host.ended = true
	switch {
	case p.Rest != nil:
		all.stop = p
	case all.hosts == nil:
		all.hosts = map[string]string{a.host.name: p.Reason}
	default:
		all.hosts[a.host.name] = p.Reason
	}
}

func (p *postponements) without(hosts []string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.hosts == nil {
		return hosts
	}
	return slices.DeleteFunc(slices.Clone(hosts), func(name string) bool { return p.hosts[name] != "" })
}

// noticePostponed says what is left and how to go on. It is called when no task runs any more.
func (r *run) noticePostponed() {
	say := func(format string, args ...any) {
		r.emit(Event{Kind: event.Notice, Message: fmt.Sprintf(format, args...)})
	}
	left := slices.Sorted(maps.Keys(r.postponed.hosts))
	for _, host := range left {
		say("left for a later run, since %s: %s", r.postponed.hosts[host], host)
	}
	command := r.Command
	if stop := r.postponed.stop; stop != nil {
		say("left for a later run, since %s: %s", stop.Reason, listed(stop.Rest))
		command = slices.Concat(command, stop.Flags)
	} else {
		command = append(slices.Clone(command), "--limit", strings.Join(left, ","))
	}
	if r.leftWork() && r.Command != nil {
		say("to continue: %s", transport.Quote(command...))
	}
}

func (r *run) leftWork() bool {
	return !r.Check && (r.postponed.stop != nil || r.postponed.hosts != nil)
}
