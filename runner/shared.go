package runner

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
)

// sharedValues backs Shared.
type sharedValues struct {
	mu      sync.Mutex
	entries map[any]*sharedEntry
	closers []io.Closer
	states  sync.Map // backs State
}

// sharedKey keeps values of different types apart.
type sharedKey[K comparable, T any] struct{ key K }

type sharedEntry struct {
	turn  chan struct{} // holds one token, so that a wait can be given up
	made  bool
	value any
}

func (s *sharedValues) get(ctx context.Context, key any, create func() (any, error)) (any, error) {
	s.mu.Lock()
	if s.entries == nil {
		s.entries = map[any]*sharedEntry{}
	}
	entry := s.entries[key]
	if entry == nil {
		entry = &sharedEntry{turn: make(chan struct{}, 1)}
		s.entries[key] = entry
	}
	s.mu.Unlock()

	select {
	case entry.turn <- struct{}{}:
		defer func() { <-entry.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if !entry.made {
		made, err := create()
		if err != nil {
			return nil, err
		}
		entry.made, entry.value = true, made
		if closer, ok := made.(io.Closer); ok {
			s.mu.Lock()
			s.closers = append(s.closers, closer)
			s.mu.Unlock()
		}
	}
	return entry.value, nil
}

func (s *sharedValues) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var errs []error
	for _, closer := range slices.Backward(s.closers) {
		errs = append(errs, closer.Close())
	}
	return errors.Join(errs...)
}
