// Package recent lets a run that has changed nothing reuse what it has just read. The plays of
// site.yaml ask a host the same things in turn, and every node asks about every server.
package recent

import (
	"context"
	"fmt"
	"sync"
	"time"

	"example.com/runner/internal/transport"
)

// Lifetime is how long an answer is reused.
const Lifetime = 10 * time.Second

type willDo struct{}

// WillDo marks the reads made with ctx as content with a recent answer. They must not tell the time.
func WillDo(ctx context.Context) context.Context { return context.WithValue(ctx, willDo{}, true) }

type polling struct{}

// Polling overrules WillDo, for a wait that calls code which would otherwise be content.
func Polling(ctx context.Context) context.Context { return context.WithValue(ctx, polling{}, true) }

// Reads are one run's answers. The zero value is ready, and safe for concurrent use.
type Reads struct {
	mu            sync.Mutex
	answers       map[question]answer
	ended, reused bool
}

type question struct {
	conn          transport.Conn
	user, command string
}

type answer struct {
	transport.Result
	asked time.Time
}

// End makes every later read a fresh one.
func (r *Reads) End() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended, r.answers = true, nil
}

// Watch returns a function that tells whether a read since this call may have had an earlier answer.
func (r *Reads) Watch() (mayBeOld func() bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	open := !r.ended
	return func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return open && r.reused
	}
}

// Run answers a request to conn, and gives send what is left of it.
func (r *Reads) Run(ctx context.Context, conn transport.Conn, request transport.Request, send func(transport.Request) ([]transport.Result, error)) ([]transport.Result, error) {
	if !request.ReadOnly {
		r.End()
	}
	if ctx.Value(willDo{}) == nil || ctx.Value(polling{}) != nil {
		return send(request)
	}
	results, questions := make([]transport.Result, len(request.Commands)), make([]question, len(request.Commands))
	rest := transport.Request{Become: request.Become, ReadOnly: request.ReadOnly}
	var places []int
	for i, c := range request.Commands {
		if c.Stdin == nil && c.Stdout == nil {
			questions[i] = question{conn, request.Become.User, fmt.Sprintf("%q %q %q ", c.Args, c.Env, c.Dir) + c.Script}
		}
		var known bool
		if results[i], known = r.recall(questions[i]); !known {
			rest.Commands, places = append(rest.Commands, c), append(places, i)
		}
	}
	asked := time.Now()
	fresh, err := send(rest)
	if err != nil {
		return nil, err
	}
	for i, place := range places {
		results[place] = fresh[i]
		r.keep(questions[place], answer{fresh[i], asked})
	}
	return results, nil
}

func (r *Reads) recall(q question) (transport.Result, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	a, known := r.answers[q]
	known = known && time.Since(a.asked) < Lifetime
	r.reused = r.reused || known
	return a.Result, known
}

func (r *Reads) keep(q question, a answer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended || q.conn == nil {
		return
	}
	if r.answers == nil {
		r.answers = map[question]answer{}
	}
	r.answers[q] = a
}
