package runner

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync/atomic"

	"example.com/runner/internal/template"
	"example.com/runner/internal/transport"
	"example.com/runner/internal/value"
)

// loopItem is an item of a loop with a lookahead. Its methods take nil for any other work.
type loopItem struct {
	line    *lookahead
	index   int
	lookups map[string]template.Lookup
	outcome *outcome
	// early is set until its turn. Until then it runs as a coroutine, and nothing that it does may show.
	early  bool
	next   func() (struct{}, bool)
	yield  func(struct{}) bool
	stop   func()
	cancel func()
	events []func()
	// dropped says that it must start again in its turn.
	dropped atomic.Bool
	// acted says that it may have altered what later items have read; strayed, that this was more than its plan.
	acted, strayed atomic.Bool
	// filled says that it has begun a window, and led that it has offered to take later items' changes along.
	filled, led bool

	// While it is early, it waits for the answer to asking, or with a finding.
	asking  *question
	finding finding
	// answered and sources are what it has read on the host, and the base names of the files that it found here.
	answered []*question
	sources  []string
	// following says that it has gone on to apply its plan, and confirmed that its reads still held in its place in the order.
	following, confirmed bool
}

// finding is what an item has come to. The zero value is anything that must wait for its turn.
type finding struct {
	nothingToDo bool
	// brief is set for a plan of one change that may share a round trip.
	brief *attempt
	path  string
}

// question is a request and, once they are there, its results.
type question struct {
	route
	transport.Request
	results []Result
}

var errOutOfTurn = errors.New("the loop's item must wait for its turn")

// quietLookups have no effect, and see the result of an earlier item only by reading its variable.
var quietLookups = setOf([]string{"env", "file", "unvault", "fileglob", "template", "vars", "inventory_hostnames", "sequence", "ini", "csvfile",
	"filetree", "cartesian", "first_found", "list", "items", "flattened", "indexed_items", "dict", "nested", "together", "subelements"})

func (l *lookahead) newItem() *loopItem {
	item := &loopItem{line: l, index: l.next, lookups: make(map[string]template.Lookup, len(lookupTable))}
	l.next++
	for name, lookup := range lookupTable {
		if item.lookups[name] = lookup; !quietLookups[name] {
			item.lookups[name] = func(env template.Env, terms []any, options *value.Dict) ([]any, error) {
				if err := item.stray(); err != nil {
					return nil, err
				}
				return lookup(env, terms, options)
			}
		}
	}
	return item
}

func (item *loopItem) beginEarly() {
	ctx, cancel := context.WithCancel(item.line.ctx)
	item.early, item.cancel = true, cancel
	item.next, item.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer cancel()
		item.yield = yield
		item.outcome = item.line.work(ctx, item.index, item)
	})
	item.resume()
}

func (item *loopItem) isEarly() bool { return item != nil && item.early }

// resume runs an early item until it has to wait again.
func (item *loopItem) resume() { item.next() }

func (item *loopItem) pause() error {
	if item.dropped.Load() || !item.yield(struct{}{}) {
		return errOutOfTurn
	}
	return nil
}

// takeTurn runs an early item to its end.
func (item *loopItem) takeTurn() {
	item.early = false
	for _, emit := range item.events {
		emit()
	}
	item.resume()
}

func (item *loopItem) giveUp() error {
	item.dropped.Store(true)
	item.cancel()
	return errOutOfTurn
}

func (item *loopItem) drop() {
	_ = item.giveUp() // the error is for the item's own code
	item.stop()
}

// await holds an early item back until its turn or, if it has found a brief change, until that may follow another's.
func (item *loopItem) await(found finding) error {
	if !item.isEarly() {
		return nil
	}
	item.finding = found
	return item.pause()
}

// act is called before an item changes something.
func (item *loopItem) act() {
	if item != nil {
		item.acted.Store(true)
	}
}

// stray is called before whatever the lookahead cannot follow, such as a command on this machine.
func (item *loopItem) stray() error {
	if item.isEarly() {
		return item.giveUp()
	}
	if item != nil {
		item.acted.Store(true)
		item.strayed.Store(true)
	}
	return nil
}

// noteVariable drops an early item that could see the result of the one before it.
func (item *loopItem) noteVariable(name string) {
	if item.isEarly() && item.line.register != "" && (name == item.line.register || name == "hostvars" || name == "vars") {
		_ = item.giveUp() // it fails at its next step
	}
}

// ask has the host answer a read, in a round trip with those of other items if it can.
func (item *loopItem) ask(q *question, send sender) ([]Result, error) {
	if item == nil || item.acted.Load() || item.confirmed {
		return send(q.Request)
	}
	joinable := len(q.Commands) > 0 && !slices.ContainsFunc(q.Commands, func(c Command) bool { return c.Stdin != nil || c.Stdout != nil || !transport.Valid(c) })
	if item.early {
		if !joinable || item.following {
			return nil, item.giveUp()
		}
		if err := item.waitFor(q); err != nil || q.results != nil {
			item.answered = append(item.answered, q)
			return q.results, err
		}
	}
	if !joinable {
		return send(q.Request)
	}
	return item.line.read(item, q, send)
}

// waitFor returns when the question has its results, or else when it is the item's turn.
func (item *loopItem) waitFor(q *question) error {
	item.asking = q
	defer func() { item.asking = nil }()
	return item.pause()
}

// emit holds an early item's events back until its turn.
func (a *attempt) emit(e Event) {
	if item := a.scope.item; item.isEarly() {
		item.events = append(item.events, func() { a.execution.emit(e) })
		return
	}
	a.execution.emit(e)
}
