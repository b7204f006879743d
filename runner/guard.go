package runner

import (
	"context"
	"slices"
)

// Guard decides when a host may be disrupted. The engine asks it before the first change of any
// plan that stops, restarts or reboots something.
type Guard interface {
	// Check is for check mode. It returns the refusal that Acquire would give now, and changes nothing.
	Check(ctx context.Context, h Reader, disruptions []Disruption) error
	// Acquire waits for the host's turn, or refuses. Unless it is nil, release is called after the
	// changes, with their error if they failed; an error from it fails the task.
	Acquire(ctx context.Context, h Writer, disruptions []Disruption) (release func(ctx context.Context, failure error) error, err error)
}

// disruptions lists what the guard must be asked about; nothing without a guard, or for an unguarded plan.
func (a *attempt) disruptions(plan Plan) []Disruption {
	if a.play.Guard == nil || plan.Unguarded {
		return nil
	}
	var all []Disruption
	for _, change := range plan.Changes {
		if d := a.disruption(change); d != (Disruption{}) && !slices.Contains(all, d) {
			all = append(all, d)
		}
	}
	return all
}

// interruptsServices reports whether the plan needs the host's lock whatever changed_when says.
func (a *attempt) interruptsServices(plan Plan) bool {
	return slices.ContainsFunc(plan.Changes, func(change Change) bool {
		action := a.disruption(change).Action
		return action != "" && action != Drain
	})
}

func (a *attempt) disruption(change Change) Disruption {
	if a.disruptive && !change.Passive && change.Disrupts == (Disruption{}) {
		return Disruption{Action: Disrupt}
	}
	return change.Disrupts
}
