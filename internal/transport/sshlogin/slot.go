package sshlogin

import (
	"context"
	"sync"
)

// Perishable is a connection that may be lost.
type Perishable interface {
	Alive() bool
	Close() error
}

// Slot holds one connection for many users. Those who ask while it is being opened share the
// outcome, so a dead host costs them one time-out, not one each.
type Slot[T Perishable] struct {
	mu      sync.Mutex
	current *opening[T]
}

type opening[T Perishable] struct {
	done  chan struct{}
	value T
	err   error
	// abandoned says that err is only the opener's own loss of interest.
	abandoned bool
}

// Get returns the connection, calling open if there is none or it is lost.
func (s *Slot[T]) Get(ctx context.Context, open func() (T, error)) (none T, err error) {
	for ctx.Err() == nil {
		s.mu.Lock()
		o := s.current
		if o == nil {
			o = &opening[T]{done: make(chan struct{})}
			s.current = o
			s.mu.Unlock()
			if o.value, o.err = open(); o.err != nil {
				o.abandoned = ctx.Err() != nil
				s.forget(o)
			}
			close(o.done)
			return o.value, o.err
		}
		s.mu.Unlock()
		select {
		case <-ctx.Done():
		case <-o.done:
			if o.err != nil && !o.abandoned || o.err == nil && o.value.Alive() {
				return o.value, o.err
			}
			if o.err == nil && s.forget(o) {
				o.value.Close()
			}
		}
	}
	return none, ctx.Err()
}

func (s *Slot[T]) forget(o *opening[T]) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != o {
		return false
	}
	s.current = nil
	return true
}

// Drop closes the connection. One that is still being opened is fresh, and stays.
func (s *Slot[T]) Drop() {
	s.mu.Lock()
	o := s.current
	s.mu.Unlock()
	if o == nil {
		return
	}
	select {
	case <-o.done:
		if s.forget(o) {
			o.value.Close()
		}
	default:
	}
}
