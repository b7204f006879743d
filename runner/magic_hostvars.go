package runner

import (
	"sync"
	"sync/atomic"

	"example.com/runner/runner/internal/playbook"
)

// hostvarsCache holds the variable "hostvars" until the play or the inventory changes.
type hostvarsCache struct {
	current atomic.Pointer[hostvars]
}

func (c *hostvarsCache) of(r *run, play *playbook.Play) *hostvars {
	known, version := c.current.Load(), r.Inventory.Version()
	if known == nil || known.play != play || known.version != version {
		known = &hostvars{run: r, play: play, version: version}
		c.current.Store(known)
	}
	return known
}

// hostvars finds a host's variables only when they are asked for.
type hostvars struct {
	run     *run
	play    *playbook.Play
	version uint64   // the inventory's
	entries sync.Map // name to *hostScope
}

func (v *hostvars) Lookup(name string) (any, bool) {
	if entry, known := v.entries.Load(name); known {
		return entry, true
	}
	vars := v.run.Inventory.HostVars(name)
	if vars == nil {
		return nil, false
	}
	entry, _ := v.entries.LoadOrStore(name, &hostScope{scope{run: v.run, play: v.play, host: v.run.host(name), inventoryVars: vars}})
	return entry, true
}

func (v *hostvars) Names() []string { return v.run.Inventory.Hosts("all") }

// hostScope is an entry of hostvars. Its templates may use hostvars in turn.
type hostScope struct {
	scope
}

func (s *hostScope) Lookup(name string) (any, bool) {
	if name == "hostvars" {
		return s.run.hostvars.of(s.run, s.play), true
	}
	return s.scope.Lookup(name)
}
