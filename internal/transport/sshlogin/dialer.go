// Package sshlogin logs in to SSH servers as the user's own ssh would.
package sshlogin

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/transport/sshconfig"
)

const (
	// mostHandshakes stays under sshd's default MaxStartups of 10.
	mostHandshakes = 6
	mostJumps      = 8
	mostRedials    = 3
)

// Options are those of transport.Options.
type Options struct {
	AcceptNewHostKeys bool
	Ask               func(ctx context.Context, question string, secret bool) (string, error)
	Warn              func(message string)
}

// Dialer holds what the logins of one run share.
type Dialer struct {
	options Options
	// operator is held while a question is open.
	operator chan struct{}
	hostKeys hostKeys

	settings  table[sshconfig.Destination, *sshconfig.Settings]
	jumps     table[sshconfig.Destination, *Slot[*Client]]
	gates     table[string, chan struct{}]
	keys      table[string, *keyFile]
	passwords table[string, string] // that the operator typed and a server took
	warned    table[string, bool]
}

// NewDialer connects to nothing yet.
func NewDialer(options Options) *Dialer {
	return &Dialer{options: options, operator: make(chan struct{}, 1)}
}

// Close ends the connections to jump hosts.
func (d *Dialer) Close() {
	d.jumps.Range(func(_, slot any) bool {
		slot.(*Slot[*Client]).Drop()
		return true
	})
}

// Settings resolves a destination, once.
func (d *Dialer) Settings(ctx context.Context, to sshconfig.Destination) (*sshconfig.Settings, error) {
	if settings, ok := d.settings.get(to); ok {
		return settings, nil
	}
	settings, err := sshconfig.Resolve(ctx, to)
	if err != nil {
		return nil, err
	}
	for _, option := range settings.Ignored {
		d.warnOnce(fmt.Sprintf("the SSH argument %s has no effect", option))
	}
	return d.settings.keep(to, settings), nil
}

// Login opens a new connection. Jump hosts on the way are shared with other logins.
func (d *Dialer) Login(ctx context.Context, to sshconfig.Destination, password string) (*Client, error) {
	settings, err := d.Settings(ctx, to)
	if err != nil {
		return nil, err
	}
	if err := d.checkRoute(ctx, settings); err != nil {
		return nil, err
	}
	for redials := 0; ; redials++ {
		attempt := &login{dialer: d, settings: settings, password: password}
		client, err := attempt.run(ctx)
		if err == nil {
			return client, nil
		}
		if !errors.Is(err, errDropped) || redials == mostRedials {
			return nil, fmt.Errorf("ssh %s@%s: %w", settings.User, settings.Address(), err)
		}
		select {
		case <-time.After(200 * time.Millisecond << redials):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// checkRoute refuses a jump host that is reached through itself, which would wait for itself.
func (d *Dialer) checkRoute(ctx context.Context, settings *sshconfig.Settings) error {
	for hops := 0; settings.Jump != nil; hops++ {
		jump := *settings.Jump
		if hops == mostJumps {
			return diag.Hint(fmt.Errorf("ProxyJump goes round in a circle through %s", jump.Host),
				"set ProxyJump none for the jump host itself")
		}
		var err error
		if settings, err = d.Settings(ctx, jump); err != nil {
			return fmt.Errorf("jump host %s: %w", jump.Host, err)
		}
	}
	return nil
}

func (d *Dialer) warnOnce(message string) {
	if _, before := d.warned.LoadOrStore(message, true); !before && d.options.Warn != nil {
		d.options.Warn(message)
	}
}

// hold takes a place in a semaphore.
func hold(ctx context.Context, semaphore chan struct{}) (release func(), err error) {
	select {
	case semaphore <- struct{}{}:
		return func() { <-semaphore }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// table is a typed sync.Map.
type table[K comparable, V any] struct{ sync.Map }

func (t *table[K, V]) get(key K) (value V, ok bool) {
	if found, ok := t.Load(key); ok {
		return found.(V), true
	}
	return value, false
}

// keep stores value unless the key has one, and returns the one that stays.
func (t *table[K, V]) keep(key K, value V) V {
	kept, _ := t.LoadOrStore(key, value)
	return kept.(V)
}
