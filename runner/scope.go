package runner

import (
	"slices"
	"strings"

	"example.com/runner/internal/args"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/playbook"
)

// scope is the variables that one task sees on one host.
type scope struct {
	run  *run
	play *playbook.Play
	// context is nil for an entry of hostvars, which has nothing of the play's.
	context *playbook.Context
	host    *host // nil before there is one
	// batch is nil before the play runs.
	batch *batchVars
	roles []*playbook.Role
	// declaredOnly leaves out the implied variables, for working out what they are.
	declaredOnly  bool
	loopingModule string // set while the items of a task's loop are looked up
	delegate      *host  // whose connection they describe, if not the host's own

	// locals are loop variables, and the result that changed_when and until look at.
	locals *value.Dict
	// The variables of the play's roles and files, and of the includes around the task.
	roleDefaults, roleVars, fileVars *value.Dict
	includeVars                      []*value.Dict
}

// staticScope is what can be seen before the play runs.
func (r *run) staticScope(play *playbook.Play, context *playbook.Context, h *host) *scope {
	s := &scope{run: r, play: play, context: context, host: h, fileVars: play.StaticVars(), roles: play.Used}
	s.roleDefaults, s.roleVars = roleLayers(play.Roles)
	return s
}

func roleLayers(roles []*playbook.Role) (defaults, vars *value.Dict) {
	defaults, vars = &value.Dict{}, &value.Dict{}
	for _, role := range roles {
		defaults.Update(role.Defaults)
		vars.Update(role.Vars)
	}
	return defaults, vars
}

func (s *scope) env() template.Env {
	return template.Env{Scope: s, Lookups: lookupTable, Warn: s.run.warn, Vault: s.run.Vault, Templates: s.templates()}
}

// with adds local variables.
func (s *scope) with(locals *value.Dict) *scope {
	inner := *s
	inner.locals = s.locals.Clone()
	inner.locals.Update(locals)
	return &inner
}

// on is the same task as another host sees it.
func (s *scope) on(h *host) *scope {
	other := *s
	other.host, other.delegate = h, nil
	return &other
}

// layers yields the dicts of variables from the highest precedence to the lowest. isFacts marks the
// one whose keys lack their "ansible_" prefix.
func (s *scope) layers(yield func(layer *value.Dict, isFacts bool) bool) {
	more := true
	visit := func(layers ...*value.Dict) {
		for i := len(layers) - 1; i >= 0 && more; i-- {
			more = yield(layers[i], false)
		}
	}
	role := &playbook.Role{}
	visit(s.run.extraVars)
	if s.context != nil {
		if s.context.Role != nil {
			role = s.context.Role
		}
		visit(s.includeVars...)
		visit(s.context.Params...)
	}
	if s.host != nil {
		visit(s.host.includedVars.get(), s.host.setVars.get())
	}
	if s.context != nil {
		visit(s.context.Vars...)
		visit(s.play.PlayVars, s.fileVars, s.roleVars, role.Vars)
	}
	if s.host != nil && more {
		more = yield(s.host.facts.get(), true)
		visit(s.run.Inventory.Vars(s.host.name), s.host.bareFacts.get())
	}
	visit(s.roleDefaults, role.Defaults)
}

// Lookup finds a variable by Ansible's precedence.
func (s *scope) Lookup(name string) (any, bool) {
	if v, ok := s.declared(name); ok {
		return v, true
	}
	return s.implied(name)
}

func (s *scope) declared(name string) (any, bool) {
	if v, ok := s.locals.Get(name); ok {
		return v, true
	}
	if v, ok := s.magic(name); ok {
		return v, true
	}
	fact, mayBeFact := strings.CutPrefix(name, "ansible_")
	for layer, isFacts := range s.layers {
		key := name
		if isFacts {
			// What a host reports, such as an interface named "host", must not redirect the connection.
			if key = fact; !mayBeFact || connectionVariables[name] {
				continue
			}
		}
		if v, ok := layer.Get(key); ok {
			return v, true
		}
	}
	return nil, false
}

// Names lists the variables, leaving out those that hold all the others.
func (s *scope) Names() []string {
	names := s.locals.Keys()
	for _, name := range magicNames {
		if _, ok := s.magic(name); ok {
			names = append(names, name)
		}
	}
	for layer, isFacts := range s.layers {
		for _, name := range layer.Keys() {
			if isFacts {
				if name = "ansible_" + name; connectionVariables[name] {
					continue
				}
			}
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// variable reads the first of the names that is set and not null into a pointer.
func (s *scope) variable(into any, names ...string) (bool, error) {
	for _, name := range names {
		raw, ok := s.declared(name)
		if !ok {
			continue
		}
		v, err := s.env().Eval(raw)
		if _, omitted := v.(value.Omit); err == nil && (omitted || v == nil) {
			continue
		}
		if err == nil {
			err = args.Into(v, into)
		}
		if err != nil {
			return false, prefixed(name, err)
		}
		return true, nil
	}
	return false, nil
}
