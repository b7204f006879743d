package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"sync"
	"time"

	"example.com/runner/runner/internal/lease"
)

// Lock takes the run's lock on the host, or fails naming the run that has it. The engine does
// this by itself before it changes a host.
func (h Writer) Lock(ctx context.Context) error {
	_, err := h.call.lock(ctx)
	return err
}

// lock reports whether the lock had to be taken, in which case what was read before may be stale.
func (c *call) lock(ctx context.Context) (taken bool, err error) {
	access, err := c.access()
	// An operator's own machine serves all their clusters, so plain local work does not lock it.
	if err != nil || c.attempt.onlyReads || access.local && access.become.User == "" && access.stateDir == "" {
		return false, err
	}
	r := c.vars.run
	held, known := r.leases.Load(access.conn)
	if !known {
		held, _ = r.leases.LoadOrStore(access.conn,
			lease.New(access.conn, access.keeper(), lease.Holder{RunID: r.id, Operator: operator()}, access.stateDir))
	}
	taken, err = held.(*lease.Lease).Take(ctx)
	if errors.Is(err, lease.ErrCannotLock) {
		// Refusing would rule out the very playbook that frees a full disk.
		c.warn(fmt.Sprintf("other runs are not kept off this host: %v", err))
		return false, nil
	}
	if lockedOut(err) {
		err = fmt.Errorf("%s is %w", c.vars.host.name, err)
	}
	return taken, err
}

func lockedOut(err error) bool {
	_, held := errors.AsType[*lease.HeldError](err)
	return held
}

// doubtLock is for when the host's shells may have ended, and the lock with them.
func (c *call) doubtLock() {
	if access, err := c.access(); err == nil {
		if held, known := c.vars.run.leases.Load(access.conn); known {
			held.(*lease.Lease).Doubt()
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
