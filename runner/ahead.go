package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/internal/transport"
)

// lookahead lets the items of one loop on one host share round trips. When the item whose turn it is
// reads the host, the next few plan too, and their reads go along. They end in order, and one that
// planned before an earlier item acted starts again, unless the host has confirmed what it read.
//
// Only one item runs at a time, so none of this needs a lock.
type lookahead struct {
	count    int
	register string
	work     func(ctx context.Context, i int, item *loopItem) *outcome
	ctx      context.Context // the loop's

	later []*loopItem // those that have begun before their turn
	next  int         // the first that has not begun
	// outdated says that something has acted since the later items read.
	outdated bool
	// window is how many items plan together next. bytes is what the last window's had to keep.
	window, growth, bytes int
}

const (
	firstWindow, widestWindow = 16, 256
	// A window grows more slowly once one has been wasted, which keeps the waste in proportion.
	eagerGrowth, waryGrowth = 8, 3
	windowBytes             = 4 << 20
	// heldBytes bounds the answers that later items work on, counted for each, since each makes its own copies.
	heldBytes = 32 << 20
)

// plansAhead is false where an item is timed, repeated, or decides whether the next runs.
func (e *execution) plansAhead() bool {
	t := e.task
	return e.play.modules[t.Module].plansAhead && t.Call == nil && t.Async == nil && t.Timeout == nil &&
		t.Retries == nil && len(t.Until) == 0 && len(t.Loop.BreakWhen) == 0
}

// run gives the next item its turn.
func (l *lookahead) run() *outcome {
	if len(l.later) > 0 && !l.later[0].confirmed && (l.outdated || l.later[0].dropped.Load()) {
		l.dropLater()
		l.narrow()
	}
	var item *loopItem
	if len(l.later) > 0 {
		item, l.later = l.later[0], l.later[1:]
		item.takeTurn()
	} else {
		item, l.outdated = l.newItem(), false
		item.outcome = l.work(l.ctx, item.index, item)
	}
	if item.acted.Load() {
		if l.outdated = true; !item.led && !item.confirmed {
			l.narrow()
		}
	}
	return item.outcome
}

// nextIsDone reports whether the host has already done the next item's work, which must then be reported.
func (l *lookahead) nextIsDone() bool { return l != nil && len(l.later) > 0 && l.later[0].confirmed }

func (l *lookahead) narrow() { l.window, l.growth = 1, waryGrowth }

func (l *lookahead) dropLater() {
	for _, item := range l.later {
		item.drop()
	}
	l.next, l.later = l.next-len(l.later), nil
}

// fill begins the items of a new window.
func (l *lookahead) fill() {
	if l.bytes > windowBytes/l.growth {
		l.window = max(1, min(l.window, l.window/l.growth*windowBytes/l.bytes))
	}
	l.bytes = 0
	for len(l.later) < l.window-1 && l.next < l.count && l.bytes < windowBytes {
		item := l.newItem()
		l.later = append(l.later, item)
		if item.beginEarly(); item.dropped.Load() {
			break
		}
	}
	l.window = min(l.window*l.growth, widestWindow)
}

// route is where a request goes. Only requests with the same one can be joined.
type route struct {
	conn     transport.Conn
	become   transport.Become
	stateDir string
}

type sender func(transport.Request) ([]Result, error)

// read sends the reads of the item whose turn it is together with those that later items wait for.
func (l *lookahead) read(item *loopItem, own *question, send sender) ([]Result, error) {
	if len(l.later) == 0 && !item.filled {
		item.filled = true
		l.fill()
	}
	questions := []*question{own}
	var waiting []*loopItem
	for _, other := range l.later {
		if q := other.asking; q != nil && q.route == own.route {
			questions, waiting = append(questions, q), append(waiting, other)
		}
	}
	joined, places := join(questions)
	results, err := send(joined)
	if errors.Is(err, transport.ErrTooMuchOutput) && len(waiting) > 0 {
		item.acted.Store(true) // so that each finds out alone whose it was
		return send(own.Request)
	}
	if err != nil {
		return nil, err
	}
	for _, result := range results {
		l.bytes += len(result.Stdout)
	}
	for i, q := range questions {
		for _, place := range places[i] {
			q.results = append(q.results, results[place])
		}
	}
	held := 0
	for _, other := range waiting {
		for _, result := range other.asking.results {
			held += len(result.Stdout)
		}
		if held > heldBytes {
			other.drop()
		} else {
			other.resume()
		}
	}
	return own.results, nil
}

// join makes one request that has each read once, and says where the reads of each question are in it.
func join(questions []*question) (joined transport.Request, places [][]int) {
	type identity struct{ script, dir, args, env string }
	joined, known := transport.Request{Become: questions[0].Become, ReadOnly: true, Joined: len(questions) > 1}, map[identity]int{}
	places = make([][]int, len(questions))
	for i, q := range questions {
		for _, c := range q.Commands {
			id := identity{script: c.Script, dir: c.Dir, args: strings.Join(append(slices.Clip(c.Args), ""), "\x00")}
			if len(c.Env) > 0 {
				id.env = fmt.Sprintf("%q", c.Env)
			}
			place, asked := known[id]
			if !asked {
				place, known[id] = len(joined.Commands), len(joined.Commands)
				joined.Commands = append(joined.Commands, c)
			}
			places[i] = append(places[i], place)
		}
	}
	return joined, places
}
