// Package lease keeps two runs from changing one machine at the same time.
//
// Each run writes an entry of its own and then reads everyone's. It holds the lock if no other
// entry is live, and otherwise takes its own away. Nobody ever has to remove another's entry,
// so runs as different users can share a sticky folder.
package lease

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/sleep"
	"example.com/runner/internal/transport"
)

const (
	renewEvery = 5 * time.Second
	// silentAfter frees the lock of a run whose shell lives on behind a dead network.
	silentAfter = 60 * time.Second
	// attempts outlast the shell of a run that was just killed, and a tie with a run that just started.
	attempts = 8
	// longestWait is for the command of a run that has died.
	longestWait = 30 * time.Minute
	pollEvery   = 500 * time.Millisecond
)

// Holder says who takes a lock.
type Holder struct {
	RunID, Operator string
}

// HeldError means that another run has the lock.
type HeldError struct {
	Holder
	Renewed time.Duration // how long ago
	// Process is the id of the shell on the host that waits for one of its commands; 0 if none does.
	Process int
	// stamp is the host's uptime at the renewal.
	stamp int
}

func (e *HeldError) Error() string {
	return fmt.Sprintf("locked by run %s of %s, last heard from %s ago", e.RunID, e.Operator, e.Renewed)
}

// ErrCannotLock means that the machine has no place for an entry.
var ErrCannotLock = errors.New("cannot write the lock")

// Lease is one run's lock on one machine. It is safe for concurrent use.
type Lease struct {
	conn   transport.Conn
	become transport.Become
	holder Holder
	dir    string
	name   string

	mu      sync.Mutex
	renewed time.Time // zero unless it is held
	since   time.Time
	written bool
	// stamps are other runs' renewals as they were first seen. One that has moved on shows a live run.
	stamps  map[string]int
	stop    context.CancelFunc
	renewer sync.WaitGroup
}

// Waiting is called again and again while another run's command is waited for. An error ends the wait.
type Waiting func(other *HeldError) error

// New takes nothing yet. An empty dir means the machine's own folder for locks.
func New(conn transport.Conn, become transport.Become, holder Holder, dir string) *Lease {
	holder.Operator = strings.Join(strings.Fields(holder.Operator), " ")
	return &Lease{conn: conn, become: become, holder: holder, dir: dir, stamps: map[string]int{},
		name: fmt.Sprintf("runner-lock.%s.%08x", holder.RunID, rand.Uint32())}
}

// Take makes sure that the lock is held, and says since when: what was read before that may be stale.
func (l *Lease) Take(ctx context.Context, waiting Waiting) (since time.Time, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.renewed) < silentAfter/2 {
		return l.since, nil
	}
	for attempt := 1; ; attempt++ {
		err = l.renew(ctx)
		other, held := errors.AsType[*HeldError](err)
		if !held || attempt == attempts {
			break
		}
		if other.Process != 0 {
			_, err = l.outwait(ctx, waiting)
		} else {
			err = sleep.For(ctx, 100*time.Millisecond+rand.N(300*time.Millisecond))
		}
		if err != nil {
			break
		}
	}
	if err != nil {
		return time.Time{}, err
	}
	if l.since = time.Now(); l.stop == nil {
		var life context.Context
		life, l.stop = context.WithCancel(context.Background())
		l.renewer.Go(func() { l.keep(life) })
	}
	return l.since, nil
}

// Settle waits for the commands that dead runs have left running, and reports whether there were any.
// It writes nothing, and a live run is no reason to wait.
func (l *Lease) Settle(ctx context.Context, waiting Waiting) (waited bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	waited, err = l.outwait(ctx, waiting)
	if other, held := errors.AsType[*HeldError](err); held && l.lives(other) {
		return false, nil
	}
	return waited, err
}

// outwait returns when no other run has a command running. It fails once such a run proves to be alive.
func (l *Lease) outwait(ctx context.Context, waiting Waiting) (waited bool, err error) {
	for deadline := time.Now().Add(longestWait); ; waited = true {
		result, err := l.run(ctx, lookScript, l.name, l.holder.RunID, l.holder.Operator, l.dir)
		if err != nil {
			return waited, err
		}
		other := otherHolder(result.Stdout)
		switch {
		case other == nil || other.Process == 0:
			return waited, nil
		case l.lives(other):
			return waited, refusal(other)
		case time.Now().After(deadline):
			return waited, diag.Hint(other, "its last command still runs, under the process %d; let that finish, or end it", other.Process)
		}
		if err := waiting(other); err != nil {
			return waited, fmt.Errorf("%w: %w", other, err)
		}
		if err := sleep.For(ctx, pollEvery); err != nil {
			return waited, fmt.Errorf("%w: %w", other, err)
		}
	}
}

func (l *Lease) lives(other *HeldError) bool {
	if _, known := l.stamps[other.RunID]; !known {
		l.stamps[other.RunID] = other.stamp
	}
	return l.stamps[other.RunID] != other.stamp && other.Renewed < 3*renewEvery
}

func refusal(other *HeldError) error {
	return diag.Hint(other, "wait for that run to end; its lock lapses when it dies or has been silent for %s", silentAfter)
}

// Doubt makes the next Take ask the host, as is needed after a reboot or a new login.
func (l *Lease) Doubt() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewed = time.Time{}
}

// keep renews the lease. A failure shows in the next Take, which is where it matters.
func (l *Lease) keep(life context.Context) {
	for {
		select {
		case <-life.Done():
			return
		case <-time.After(renewEvery):
		}
		ctx, cancel := context.WithTimeout(life, 2*renewEvery)
		l.mu.Lock()
		_ = l.renew(ctx)
		l.mu.Unlock()
		cancel()
	}
}

func (l *Lease) renew(ctx context.Context) error {
	holding := ""
	if !l.renewed.IsZero() {
		holding = fmt.Sprint(silentAfter.Seconds())
	}
	l.renewed, l.written = time.Time{}, true
	asked := time.Now()
	result, err := l.run(ctx, takeScript, l.name, l.holder.RunID, l.holder.Operator, l.dir, holding)
	if err != nil {
		return err
	}
	if other := otherHolder(result.Stdout); other != nil {
		if err := l.remove(ctx); err != nil {
			return err
		}
		return refusal(other)
	}
	if result.Exit != 0 {
		return fmt.Errorf("%w: %s", ErrCannotLock, strings.TrimSpace(result.Stderr))
	}
	l.renewed = asked
	return nil
}

// Release gives the lock up. If the host cannot be reached, the lock lapses with its shell.
func (l *Lease) Release(ctx context.Context) {
	if l.stop != nil {
		l.stop()
	}
	l.renewer.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.written {
		_ = l.remove(ctx)
	}
}

func (l *Lease) remove(ctx context.Context) error {
	l.renewed, l.written = time.Time{}, false
	_, err := l.run(ctx, releaseScript, l.name, l.dir)
	return err
}

// run sends a script as a read: it is safe to repeat, and only there is $$ the long-lived shell.
func (l *Lease) run(ctx context.Context, text string, args ...string) (transport.Result, error) {
	results, err := l.conn.Run(ctx, transport.Request{Become: l.become, ReadOnly: true,
		Commands: []transport.Command{{Script: text, Args: args}}})
	if err != nil {
		return transport.Result{}, err
	}
	return results[0], nil
}
