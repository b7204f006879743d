package runner

import (
	"context"
	"sync"
	"time"
)

// recentFor bounds how long a change by somebody else can go unseen by a task that changes nothing.
const recentFor = 10 * time.Second

// recentReadings are what Recent has read since the run last applied anything, on any host.
type recentReadings struct {
	mu       sync.Mutex
	values   *sharedValues
	since    time.Time
	applying int
}

// current is nil while a plan is being applied.
func (r *recentReadings) current() *sharedValues {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.applying > 0 {
		return nil
	}
	if r.values == nil || time.Since(r.since) > recentFor {
		r.values, r.since = &sharedValues{}, time.Now()
	}
	return r.values
}

// suspend forgets all, and keeps nothing until resume is called.
func (r *recentReadings) suspend() (resume func()) {
	add := func(n int) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.values, r.applying = nil, r.applying+n
	}
	add(1)
	return func() { add(-1) }
}

// polling marks the context of a wait, whose probes must see each change.
type polling struct{}

type recentKey[K comparable, T any] struct {
	key                 K
	host, address, user string
	port                int
}

// Recent is for a costly reading of a host that several tasks in a row need, as checks before an install do.
// It returns the last one for key, if that is seconds old and the run has applied nothing since. No change is
// ever based on it: a module that finds something to do plans again with readings of its own.
// The value must not be altered. Keys are as for Shared.
func Recent[K comparable, T any](ctx context.Context, h Reader, key K, read func() (T, error)) (T, error) {
	a := h.call.attempt
	values := a.play.recent.current()
	access, accessErr := h.call.access()
	address, port, err := h.Endpoint(ctx)
	if values == nil || a.planned.Load() || ctx.Value(polling{}) != nil || accessErr != nil || err != nil || a.scope.item.isEarly() {
		return read()
	}
	own := false
	found, err := values.get(ctx, recentKey[K, T]{key, h.Name(), address, access.become.User, port}, func() (any, error) {
		own = true
		return read()
	})
	if !own {
		a.reused.Store(true)
	}
	typed, _ := found.(T)
	return typed, err
}
