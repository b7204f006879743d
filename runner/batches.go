package runner

import (
	"errors"
	"slices"

	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/playbook"
)

// HostOrder is how later plays with "order: survey" take their hosts. Any that it does not name come last.
type HostOrder struct {
	// Together go first, in one batch whatever serial says.
	Together []string
	// InTurn follow in this order, in the batches of serial.
	InTurn []string
	// Classes keeps those of InTurn apart: a batch ends where the class changes.
	Classes map[string]string
}

// batches splits the hosts of a play.
func (r *run) batches(play *playbook.Play, hosts []*host) ([][]string, error) {
	var order playbook.Order
	serial, err := r.serial(play, hosts)
	if err := errors.Join(err, evalSetting(r.staticScope(play, &play.Context, nil).env(), play.Order, &order)); err != nil {
		return nil, err
	}
	surveyed := r.hostOrder.Load()
	if order != playbook.Survey || surveyed == nil {
		return serial.Batches(hostNames(hosts)), nil
	}
	left := map[string]bool{}
	for _, h := range hosts {
		left[h.name] = true
	}
	take := func(names []string) (taken []string) {
		for _, name := range names {
			if left[name] {
				taken, left[name] = append(taken, name), false
			}
		}
		return taken
	}
	return slices.Concat(playbook.Serial{}.Batches(take(surveyed.Together)),
		serial.BatchesApart(slices.Concat(take(surveyed.InTurn), take(hostNames(hosts))), surveyed.Classes)), nil
}

// serial goes on where Ansible finds a variable undefined: it asks the play's first host, whose variable serial defaults to 1.
func (r *run) serial(play *playbook.Play, hosts []*host) (serial playbook.Serial, err error) {
	err = evalSetting(r.staticScope(play, &play.Context, nil).env(), play.Serial, &serial)
	if !template.IsUndefined(err) {
		return serial, err
	} else if len(hosts) == 0 {
		return nil, nil
	}
	s := r.staticScope(play, &play.Context, hosts[0])
	if _, set := s.Lookup("serial"); !set {
		s = s.with(value.NewDict("serial", 1))
	}
	err = evalSetting(s.env(), play.Serial, &serial)
	return serial, err
}

func (r *run) hostsNamed(names []string) []*host {
	hosts := make([]*host, len(names))
	for i, name := range names {
		hosts[i] = r.host(name)
	}
	return hosts
}
