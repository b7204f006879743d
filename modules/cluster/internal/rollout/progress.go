package rollout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// progress is that of the run's rollouts. Its methods are called with it locked.
type progress struct {
	sync.Mutex
	began time.Time
	// skipped are the Nodes that the run goes on without, since they are down.
	skipped []string
	*current
}

// current is one rollout. Each survey begins another.
type current struct {
	// members are the surveyed hosts, in their order. job is empty for a rollout that keeps no record.
	members   []member
	job       string
	continues bool
	// earlier are the turns that ended in earlier runs of the rollout, and ended those of this one, by node.
	earlier, ended map[string]endedTurn
	// started has the hosts whose turns this run has begun.
	started map[string]time.Time
	// client is set once this run has opened the record.
	client *kubeapi.Client
	approval
}

func newCurrent(members []member, job string) *current {
	return &current{members: members, job: job, ended: map[string]endedTurn{}, started: map[string]time.Time{}}
}

// lockProgress returns it locked.
func lockProgress(h runner.Reader) *progress {
	p := runner.State[progress](h)
	if p.Lock(); p.began.IsZero() {
		p.began, p.current = time.Now(), newCurrent(nil, "")
	}
	return p
}

func (p *progress) turns() map[string]endedTurn {
	all := maps.Clone(p.ended)
	maps.Copy(all, p.earlier)
	return all
}

// longest is how long a turn is expected to take: as the longest so far of the same role, or else of the other.
func longest(turns map[string]endedTurn, server bool) time.Duration {
	byRole := map[bool]float64{}
	for _, t := range turns {
		byRole[t.Server] = max(byRole[t.Server], t.Seconds)
	}
	return time.Duration(cmp.Or(byRole[server], byRole[!server]) * float64(time.Second))
}

// waiting lists the due members whose turns have not begun.
func (c *current) waiting() []member {
	return lists.Where(c.members, func(m member) bool { return m.Due && c.started[m.host].IsZero() })
}

// begin says where the rollout is, and opens its record at the first turn that finds the API.
func (p *progress) begin(ctx context.Context, h runner.Reader, client *kubeapi.Client, server bool, batchSize int) (err error) {
	waiting := lists.Where(p.waiting(), func(m member) bool { return (m.tier != agent) == server })
	if slices.ContainsFunc(waiting, func(m member) bool { return m.host == h.Name() }) {
		h.Notice("%s", p.describe(h.Name(), server, len(waiting), batchSize))
	}
	p.started[h.Name()] = time.Now()
	// A lone turn has its mark, and needs no record.
	if due := lists.Where(p.members, func(m member) bool { return m.Due }); p.client != nil || client == nil || p.job == "" || len(due)+len(p.skipped) < 2 && !p.continues {
		return nil
	}
	_, err = editRecord(ctx, client, p.job, func(r *record) {
		r.open(p.members, p.skipped, p.continues, p.began)
		r.end(p.ended)
	})
	if err == nil {
		p.client = client
		h.AtEnd(p.closeUnchosen)
	}
	return err
}

// closeUnchosen takes out of the record the nodes that --tags or --skip-tags kept from their turns. A run that
// has done all that it was asked to must not leave the next one something to continue.
func (c *current) closeUnchosen(ctx context.Context, ending runner.Ending) error {
	unchosen := lists.Map(c.waiting(), func(m member) string { return m.Node })
	if c.client == nil || len(unchosen) == 0 || c.verdict != nil || ending.CutShort || len(ending.Failed) > 0 {
		return nil
	}
	r, err := editRecord(ctx, c.client, c.job, func(r *record) {
		r.Left = slices.DeleteFunc(r.Left, func(node string) bool { return slices.Contains(unchosen, node) })
	})
	if err != nil || len(r.Left) > 0 {
		return err
	}
	return c.client.SetConfigMap(ctx, recordPrefix+c.job, nil, nil)
}

// describe is like "agent 2 of 7: w2; the agents need about 5m0s more".
func (p *progress) describe(host string, server bool, waiting, batchSize int) string {
	role, before, seconds, timed := map[bool]string{true: "server", false: "agent"}[server], 0, 0.0, 0
	for _, t := range p.turns() {
		if t.Server == server {
			seconds, timed = seconds+t.Seconds, timed+1
		}
	}
	for _, m := range p.members {
		if _, earlier := p.earlier[m.Node]; (m.tier != agent) == server && (earlier && !m.Due || !p.started[m.host].IsZero()) {
			before++
		}
	}
	text := fmt.Sprintf("%s %d of %d: %s", role, before+1, before+waiting, host)
	if timed == 0 {
		return text
	}
	batches := (waiting + batchSize - 1) / batchSize
	left := time.Duration(math.Ceil(seconds/float64(timed)*float64(batches))) * time.Second
	return fmt.Sprintf("%s; the %ss need about %s more", text, role, left)
}

// end notes a turn before unmark removes its mark, and drops the record of a finished rollout only after that.
// So a run that is killed in between repeats no work.
func (p *progress) end(ctx context.Context, h runner.Reader, node string, server bool, unmark func() error) error {
	p.ended[node], p.unapproved = endedTurn{server, time.Since(p.started[h.Name()]).Round(time.Millisecond).Seconds()}, true
	if p.client == nil {
		return unmark()
	}
	r, err := editRecord(ctx, p.client, p.job, func(r *record) { r.end(p.ended) })
	if err != nil {
		return err
	}
	if err := unmark(); err != nil || len(r.Left) > 0 {
		return err
	}
	client, job := p.client, p.job
	p.client, p.job = nil, ""
	return client.SetConfigMap(ctx, recordPrefix+job, nil, nil)
}
