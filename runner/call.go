package runner

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/runner/internal/event"
	"example.com/runner/internal/transport"
	"example.com/runner/runner/internal/playbook"
)

// call is what stands behind a module's Reader: one task's access to one host.
type call struct {
	attempt *attempt
	// vars are the task's variables as the target has them. Under delegate_to, attempt.scope differs.
	vars *scope
	// access is worked out on first use, because many tasks never touch their host.
	access func() (access, error)
	// touched says that the module has sent the host a command.
	touched atomic.Bool
	// message is what an engine module wants shown.
	message string
	// destination is the task's "dest", which a template may print.
	destination any
	// detaching sends a change to the background of the host, for async.
	detaching bool
}

func (a *attempt) newCall() *call {
	if a.delegate != "" {
		return a.callOn(a.scope.on(a.play.host(a.delegate)), false)
	}
	return a.callOn(a.scope, false)
}

func (a *attempt) callOn(vars *scope, asRoot bool) *call {
	return &call{attempt: a, vars: vars, access: sync.OnceValues(func() (access, error) { return a.access(vars, asRoot) })}
}

func (c *call) run(ctx context.Context, readOnly bool, commands ...Command) ([]Result, error) {
	access, err := c.access()
	if err != nil {
		return nil, err
	}
	if !readOnly {
		if _, err := c.lock(ctx); err != nil {
			return nil, err
		}
	}
	c.touched.Store(true)
	c.attempt.host.contacted.Store(true)
	commands = slices.Clone(commands)
	for i := range commands {
		command := &commands[i]
		if len(access.environment) > 0 {
			environment := maps.Clone(access.environment)
			maps.Copy(environment, command.Env)
			command.Env = environment
		}
		if access.local && !filepath.IsAbs(command.Dir) {
			command.Dir = c.playbookPath(command.Dir)
		}
	}
	request := transport.Request{Become: access.become, Commands: commands, ReadOnly: readOnly}
	return c.attempt.reads().Run(ctx, access.conn, request, func(rest transport.Request) ([]Result, error) { return c.send(ctx, access, rest) })
}

// send reads the machine's pending handlers along with the first request to it.
func (c *call) send(ctx context.Context, access access, request transport.Request) ([]Result, error) {
	owed := &c.vars.run.owed
	store := owed.store(c.vars.host.name, access)
	read, unread := store.ReadCommand()
	switch {
	case !unread && len(request.Commands) == 0:
		return nil, nil
	case !unread:
		return access.conn.Run(ctx, request)
	case access.keeper() != request.Become:
		defer owed.index(store)
		if err := store.Read(ctx); err != nil {
			return nil, err
		}
		return c.send(ctx, access, request)
	}
	request.Commands = slices.Insert(request.Commands, 0, read)
	results, err := access.conn.Run(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := store.Accept(results[0]); err != nil {
		c.warn(err.Error())
	}
	owed.index(store)
	return results[1:], nil
}

func (c *call) conn() (transport.Conn, error) {
	access, err := c.access()
	return access.conn, err
}

func (c *call) playbookPath(path string) string {
	if path = playbook.ExpandHome(path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.vars.play.Dir, path)
}

func (c *call) warn(message string) {
	if c.attempt.hidden {
		message = "a warning is hidden by no_log"
	}
	c.attempt.emit(Event{Kind: event.Warning, Message: message})
}
