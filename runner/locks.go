package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"sync"
	"time"

	"example.com/runner/internal/event"
	"example.com/runner/runner/internal/lease"
)

// Lock takes the run's lock on the host, or fails naming the run that has it or why it cannot be
// had. The engine does this by itself before it changes a host.
func (h Writer) Lock(ctx context.Context) error {
	if err := h.mayWrite(); err != nil {
		return err
	}
	_, err := h.call.takeLock(ctx)
	if errors.Is(err, lease.ErrCannotLock) {
		return Hint(fmt.Errorf("other runs cannot be kept off %s: %w", h.Name(), err),
			"free some space there, or set runner_state_dir to a folder that can be written")
	}
	return h.call.markPeer(err)
}

// lock is Lock for a change that disrupts nothing. What was read before since may be stale.
func (c *call) lock(ctx context.Context) (since time.Time, err error) {
	if c.attempt.onlyReads {
		return time.Time{}, nil
	}
	if since, err = c.takeLock(ctx); errors.Is(err, lease.ErrCannotLock) {
		// Refusing would rule out the very playbook that frees a full disk.
		c.warn(fmt.Sprintf("other runs are not kept off this host: %v", err))
		return time.Time{}, nil
	}
	return since, err
}

func (c *call) takeLock(ctx context.Context) (since time.Time, err error) {
	access, err := c.access()
	if err != nil || !access.locks() {
		return time.Time{}, err
	}
	since, err = c.lease(access, "").Take(ctx, c.waiting())
	// The lease is written as the first task's user, and root may be able to where that one is not.
	if user := access.keeper().User; user != "" && errors.Is(err, lease.ErrCannotLock) {
		since, err = c.lease(access, user).Take(ctx, c.waiting())
	}
	return since, c.namingHost(err)
}

// awaitDeadRuns keeps a module from judging a machine on which a killed run's command is still at work.
func (c *call) awaitDeadRuns(ctx context.Context, access access) error {
	if !access.locks() {
		return nil
	}
	waited, err := c.lease(access, "").Settle(ctx, c.waiting())
	if waited {
		c.attempt.outdated.Store(true)
	}
	return c.namingHost(err)
}

// locks is false for plain local work, since an operator's own machine serves all their clusters.
func (a access) locks() bool { return !a.local || a.become.User != "" || a.stateDir != "" }

// lease is the one that all users of the connection share, unless one is named.
func (c *call) lease(access access, user string) *lease.Lease {
	r, key := c.vars.run, loginKey{access.conn, user, access.stateDir}
	held, known := r.leases.Load(key)
	if !known {
		held, _ = r.leases.LoadOrStore(key,
			lease.New(access.conn, access.keeper(), lease.Holder{RunID: r.id, Operator: operator()}, access.stateDir))
	}
	return held.(*lease.Lease)
}

// waiting says once what the task waits for, and lets an interrupt end the wait.
func (c *call) waiting() lease.Waiting {
	said := false
	return func(other *lease.HeldError) error {
		if !said {
			said = true
			c.attempt.emit(Event{Kind: event.Notice, Message: fmt.Sprintf("waiting for a command that run %s of %s has running on %s",
				other.RunID, other.Operator, c.vars.host.name)})
		}
		return context.Cause(c.vars.run.jobs.ctx)
	}
}

func (c *call) namingHost(err error) error {
	if _, held := errors.AsType[*lease.HeldError](err); held {
		return fmt.Errorf("%s is %w", c.vars.host.name, err)
	}
	return err
}

func lockedOut(err error) bool {
	_, held := errors.AsType[*lease.HeldError](err)
	return held
}

// doubtLock is for when the host's shells may have ended, and the lock with them.
func (c *call) doubtLock() {
	if access, err := c.access(); err == nil {
		for _, user := range []string{"", "root"} {
			if held, known := c.vars.run.leases.Load(loginKey{access.conn, user, access.stateDir}); known {
				held.(*lease.Lease).Doubt()
			}
		}
	}
}

func (r *run) releaseLocks() {
	ctx, cancel := context.WithTimeout(r.unstoppable, 10*time.Second)
	defer cancel()
	var all sync.WaitGroup
	r.leases.Range(func(_, held any) bool {
		all.Go(func() { held.(*lease.Lease).Release(ctx) })
		return true
	})
	all.Wait()
}

var operator = sync.OnceValue(func() string {
	name := "someone"
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	machine, _ := os.Hostname() // without one, the name still helps
	return fmt.Sprintf("%s@%s (process %d)", name, machine, os.Getpid())
})
