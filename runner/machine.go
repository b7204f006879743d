package runner

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/runner/internal/transport"
	"example.com/runner/runner/internal/lease"
	"example.com/runner/runner/internal/pending"
)

// machine is one computer, by whatever names and connections a run reaches it.
type machine struct {
	// turn is held by the one task that may change it, which also guards changed.
	turn    chan struct{}
	changed time.Time
	// isThisOne says that runner itself runs there.
	isThisOne bool
}

// login is one user's way into a machine.
type login struct {
	store    *pending.Store
	greeting sync.Once
	machine  atomic.Pointer[machine] // nil until the first answer
	// unanswered keeps a search for pending handlers from waiting for a dead machine twice.
	unanswered atomic.Bool
}

type loginKey struct {
	conn           transport.Conn
	user, stateDir string
}

// machineTable is what a run has reached.
type machineTable struct {
	byID   sync.Map // to *machine
	logins sync.Map // loginKey to *login
}

// The boot id differs even between clones of one image, and the name between containers on one kernel.
var identify = Command{Contained: true, Script: transport.Function(`
local boot name
{ read -r boot </proc/sys/kernel/random/boot_id && read -r name </proc/sys/kernel/hostname; } 2>/dev/null || name=$(uname -n)
printf '%s %s\n' "$boot" "$name"`)}

// ownIdentity is what identify prints on this machine.
var ownIdentity = sync.OnceValue(func() string {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // only Linux has one
	name, _ := os.Hostname()
	return strings.TrimSpace(strings.TrimSpace(string(boot)) + " " + name)
})

func (c *call) login(a access) *login {
	logins, key := &c.vars.run.machines.logins, loginKey{a.conn, a.keeper().User, a.stateDir}
	known, ok := logins.Load(key)
	if !ok {
		root, _ := c.vars.becomeUser(true) // if it is unusable, that shows when it is needed
		known, _ = logins.LoadOrStore(key, &login{store: &pending.Store{Machine: c.vars.host.name, Conn: a.conn,
			Become: a.keeper(), Root: root, StateDir: a.stateDir, Private: a.local}})
	}
	return known.(*login)
}

// send adds a greeting to a login's first request: which machine this is, its pending handlers, and
// whether another run has been there.
func (c *call) send(ctx context.Context, a access, request transport.Request) ([]Result, error) {
	r, l := c.vars.run, c.login(a)
	switch greeted := l.machine.Load() != nil; {
	case greeted && len(request.Commands) == 0:
		return nil, nil
	case greeted:
		return a.conn.Run(ctx, request)
	case a.keeper() != request.Become:
		if err := c.greet(ctx, a); err != nil {
			return nil, err
		}
		return c.send(ctx, a, request)
	}
	greeting := []Command{identify, l.store.ReadCommand(), lease.Glance(r.id, a.stateDir)}
	request.Commands = slices.Concat(greeting, request.Commands)
	results, err := a.conn.Run(ctx, request)
	if err != nil {
		return nil, err
	}
	if others := results[2].Stdout != ""; others && request.ReadOnly && !r.Check {
		if err := c.awaitDeadRuns(ctx, a); err != nil {
			return nil, err
		}
	}
	l.greeting.Do(func() {
		id := strings.TrimSpace(results[0].Stdout)
		r.owed.Accept(l.store, id, results[1].Stdout)
		found, _ := r.machines.byID.LoadOrStore(id, &machine{turn: make(chan struct{}, 1), isThisOne: id == ownIdentity()})
		l.machine.Store(found.(*machine))
	})
	return results[len(greeting):], nil
}

// greet makes sure that the login has had its first request.
func (c *call) greet(ctx context.Context, a access) error {
	_, err := c.send(ctx, a, transport.Request{Become: a.keeper(), ReadOnly: true})
	return err
}

// visit is one task's stay on one machine, as any user.
type visit struct {
	// touched says that the module has had an answer from the machine.
	touched atomic.Bool

	mu sync.Mutex
	// needsTurn is set while the task makes changes that must not overlap another's.
	needsTurn bool
	held      *machine
}

// takesTurn is false for a plan of commands, which users start side by side on purpose.
func (p Plan) takesTurn() bool {
	return slices.ContainsFunc(p.Changes, func(change Change) bool { return !change.Passive && !change.Parallel })
}

// askForTurn makes the task wait for its turn before its next command. One that sends none needs none.
func (v *visit) askForTurn() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.needsTurn = true
}

// takeTurn waits for the machine, if the task has asked for that, and says when another task last changed it.
func (c *call) takeTurn(ctx context.Context) (changed time.Time, err error) {
	v := c.visit
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.needsTurn || v.held != nil {
		return time.Time{}, nil
	}
	a, err := c.access()
	if err == nil {
		err = c.greet(ctx, a)
	}
	if err != nil {
		return time.Time{}, err
	}
	m := c.login(a).machine.Load()
	select {
	case m.turn <- struct{}{}:
		v.held = m
		return m.changed, nil
	case <-ctx.Done():
		return time.Time{}, context.Cause(ctx)
	}
}

func (v *visit) endTurn() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.held != nil {
		v.held.changed = time.Now()
		<-v.held.turn
	}
	v.needsTurn, v.held = false, nil
}
