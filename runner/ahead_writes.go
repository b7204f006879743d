package runner

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"example.com/runner/internal/transport"
)

// briefChange is a Change with Brief, while it is applied.
type briefChange struct {
	// found.brief is nil unless later items' changes may follow this one.
	found finding
	// afterwards are its reads, and answers their results if those came back with its command's.
	afterwards []Command
	answers    []Result
}

// answer gives the results that came with the change's command, once.
func (b *briefChange) answer(commands []Command) (results []Result) {
	if b != nil && len(b.answers) == len(commands) && reflect.DeepEqual(commands, b.afterwards) {
		results, b.answers = b.answers, nil
	}
	return results
}

// findingOf says how a plan can be got through with other items'. With changed_when or failed_when,
// an item could take back the record of a handler that a later one relies on.
func (a *attempt) findingOf(plan Plan) finding {
	switch {
	case plan.Deferred != nil || plan.Facts != nil:
	case len(plan.Changes) == 0:
		return finding{nothingToDo: true}
	case len(plan.Changes) > 1 || a.check || len(a.task.ChangedWhen) > 0 || len(a.task.FailedWhen) > 0:
	case plan.Changes[0].Brief && !plan.Changes[0].Passive && a.disruption(plan.Changes[0]) == Disruption{}:
		return finding{brief: a, path: plan.Changes[0].Path}
	}
	return finding{}
}

// write sends a brief change. Later items' go in the same round trip, each behind its own reads. The host
// stops at the first read that has another answer now, and at the first change that fails. So a change is
// made only if its item would have planned the same in its turn. They share this item's lock and turn.
func (item *loopItem) write(own *question, found finding, send sender) ([]Result, error) {
	if item.isEarly() {
		if err := item.waitFor(own); err != nil {
			return nil, err
		}
		return own.results, nil
	}
	if item == nil || found.brief == nil || item.led || item.confirmed || item.strayed.Load() {
		return send(own.Request)
	}
	item.led = true
	chain := own.Request
	chain.Commands, chain.Expected = slices.Clone(own.Commands), map[int]Result{}
	type span struct{ change, end int }
	var spans []span
	written := map[string]bool{filepath.Base(found.path): true}
	for _, other := range item.line.later {
		if !other.follow(found.brief, own.route, written) {
			break
		}
		for _, q := range other.answered {
			for i, command := range q.Commands {
				chain.Expected[len(chain.Commands)], chain.Commands = q.results[i], append(chain.Commands, command)
			}
		}
		change := len(chain.Commands)
		if other.following {
			chain.Commands = append(chain.Commands, other.asking.Commands...)
			written[filepath.Base(other.finding.path)] = true
		}
		spans = append(spans, span{change, len(chain.Commands)})
	}
	results, err := send(chain)
	if err != nil {
		return nil, err
	}
	ran, succeeded := len(results), len(results)
	if results[ran-1].Exit != 0 {
		succeeded--
	}
	for i, s := range spans {
		other := item.line.later[i]
		if other.confirmed = succeeded >= s.end || other.following && ran > s.change; other.confirmed && other.following {
			other.asking.results = results[s.change:min(s.end, ran)]
		}
	}
	return results[:min(len(own.Commands), ran)], nil
}

// follow reports whether an early item can be settled in the round trip of the leader's change.
// If it has a change itself, that is then what it is asking for.
func (item *loopItem) follow(leader *attempt, way route, written map[string]bool) bool {
	// The host may share a folder with this machine, and so may be about to write what the item has read here.
	if item.dropped.Load() || slices.ContainsFunc(item.sources, func(name string) bool { return written[name] }) ||
		slices.ContainsFunc(item.answered, func(q *question) bool { return q.route != way }) {
		return false
	}
	a := item.finding.brief
	if a == nil || !a.promisesAs(leader) {
		return item.finding.nothingToDo
	}
	a.recorded, item.following = leader.recorded, true
	item.resume()
	return item.asking != nil && item.asking.route == way
}

// promisesAs reports whether the records that the leader has written for its handlers are this attempt's too.
func (a *attempt) promisesAs(leader *attempt) bool {
	return slices.Equal(a.notifies, leader.notifies) && (!leader.recorded || a.task.Register == "" ||
		!slices.ContainsFunc(a.notifies, func(h *handler) bool { return a.recordOf(h) != leader.recordOf(h) }))
}

// noteSource remembers a file on this machine that an early item reads.
func (item *loopItem) noteSource(path string) {
	if item.isEarly() {
		resolved, _ := filepath.EvalSymlinks(path) // the module will say why not
		item.sources = append(item.sources, filepath.Base(path), filepath.Base(resolved))
	}
}

// keepSource is noteSource for what a plan will hold. A folder, whose size and files are unknown, waits for the item's turn.
func (item *loopItem) keepSource(path string) error {
	if !item.isEarly() {
		return nil
	}
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		return item.giveUp()
	}
	item.line.bytes += int(info.Size())
	item.noteSource(path)
	return nil
}

// exchange sends a request, together with whatever can share its round trip.
func (c *call) exchange(a access, request transport.Request, send sender) ([]Result, error) {
	item, q := c.vars.item, &question{route: route{a.conn, a.become, a.stateDir}, Request: request}
	if request.ReadOnly {
		return item.ask(q, send)
	}
	if item.act(); c.brief == nil {
		return send(request)
	}
	found := c.brief.found
	// Conditions and lookups read this machine's files, and nothing would check those again.
	if m := c.login(a).machine.Load(); m == nil || m.isThisOne || a.local {
		found = finding{}
	}
	q.Chained = true
	results, err := item.write(q, found, send)
	if err != nil {
		return nil, err
	}
	c.brief.answers = results[1:]
	return results[:1], nil
}
