package runner

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"example.com/runner/internal/event"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/playbook"
)

type setStatsArgs struct {
	Data      *Dict `yaml:"data" required:"true" doc:"The statistics, by name."`
	PerHost   bool  `yaml:"per_host" doc:"Keep them for this host instead of for the run."`
	Aggregate bool  `yaml:"aggregate" default:"true" doc:"Add to an earlier number, text or list, and merge into an earlier mapping."`
}

func planSetStats(_ context.Context, h Reader, a setStatsArgs) (Plan, error) {
	for _, name := range a.Data.Keys() {
		if err := playbook.CheckVariableName(name); err != nil {
			return Plan{}, err
		}
	}
	owner := ""
	if a.PerHost {
		owner = h.call.attempt.host.name
	}
	if h.call.attempt.hidden {
		a.Data = a.Data.Map(func(_, _ any) any { return "hidden by no_log" })
		h.call.vars.run.stats.set(owner, a.Data, false)
	} else {
		h.call.vars.run.stats.set(owner, a.Data, a.Aggregate)
	}
	return Plan{Values: value.NewDict("ansible_stats", value.NewDict("data", a.Data, "per_host", a.PerHost, "aggregate", a.Aggregate))}, nil
}

// customStats are what set_stats has gathered, by host; the run's own are under "".
type customStats struct {
	mu     sync.Mutex
	owners map[string]*value.Dict
}

func (s *customStats) set(owner string, data *value.Dict, aggregate bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.owners == nil {
		s.owners = map[string]*value.Dict{}
	}
	if s.owners[owner] == nil {
		s.owners[owner] = &value.Dict{}
	}
	for name, v := range data.All() {
		if earlier, known := s.owners[owner].Get(name); known && aggregate {
			v = aggregated(earlier, v)
		}
		s.owners[owner].Set(name, v)
	}
}

// aggregated passes over a value of another type than the earlier one, as Ansible does.
func aggregated(earlier, v any) any {
	if value.TypeName(earlier) != value.TypeName(v) {
		return earlier
	}
	switch earlier := earlier.(type) {
	case int:
		return earlier + v.(int)
	case float64:
		return earlier + v.(float64)
	case string:
		return earlier + v.(string)
	case []any:
		return slices.Concat(earlier, v.([]any))
	}
	return mergedDeeply(earlier, v)
}

// showStats is called when no task runs any more.
func (r *run) showStats() {
	if !r.Config.ShowCustomStats {
		return
	}
	for _, owner := range sortedKeys(r.stats.owners) {
		whose := "the run"
		if owner != "" {
			whose = owner
		}
		shown := readable(r.secrets.Value(r.stats.owners[owner]))
		r.emit(Event{Kind: event.Notice, Message: fmt.Sprintf("custom stats of %s: %s", whose, shown)})
	}
}
