package runner

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"example.com/runner/internal/event"
	"example.com/runner/internal/transport"
	"example.com/runner/runner/internal/lease"
	"example.com/runner/runner/internal/playbook"
)

// call is what stands behind a module's Reader: one task's access to one host.
type call struct {
	attempt *attempt
	// vars are the task's variables as the target has them. Under delegate_to, attempt.scope differs.
	vars *scope
	// access is worked out on first use, because many tasks never touch their host.
	access func() (access, error)
	visit  *visit
	// message is what an engine module wants shown.
	message string
	skipped bool // by an engine module
	// destination is the task's "dest", which a template may print.
	destination any
	// detaching sends a change to the background of the host, for async.
	detaching bool
	// brief is set on the copy that a change with Brief gets.
	brief *briefChange
}

func (a *attempt) newCall() *call {
	if a.delegate != "" {
		return a.callOn(a.scope.on(a.play.host(a.delegate)), false)
	}
	return a.callOn(a.scope, false)
}

func (a *attempt) callOn(vars *scope, asRoot bool) *call {
	return &call{attempt: a, vars: vars, visit: &visit{},
		access: sync.OnceValues(func() (access, error) { return a.access(vars, asRoot) })}
}

func (c *call) run(ctx context.Context, readOnly bool, commands ...Command) ([]Result, error) {
	access, err := c.access()
	if err != nil {
		return nil, err
	}
	if readOnly {
		if results := c.brief.answer(commands); results != nil {
			return results, nil
		}
	}
	if err := c.awaitAccess(ctx, readOnly); err != nil {
		return nil, err
	}
	commands = slices.Clone(commands)
	if !readOnly && c.brief != nil {
		for _, read := range c.brief.afterwards {
			read.Contained = true
			commands = append(commands, read)
		}
	}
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
	if !readOnly {
		request.Label = lease.Label(c.vars.run.id)
	}
	results, err := c.exchange(access, request, func(joined transport.Request) ([]Result, error) { return c.send(ctx, access, joined) })
	if err == nil {
		c.visit.touched.Store(true)
	}
	return results, err
}

// awaitAccess takes the lock and the turn that a command needs. An early item's commands travel under another's.
func (c *call) awaitAccess(ctx context.Context, readOnly bool) (err error) {
	if c.vars.item.isEarly() {
		return nil
	}
	if !readOnly {
		_, err = c.lock(ctx)
	}
	if err == nil {
		_, err = c.takeTurn(ctx)
	}
	return err
}

func (c *call) conn() (transport.Conn, error) {
	if err := c.vars.item.stray(); err != nil {
		return nil, err
	}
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
