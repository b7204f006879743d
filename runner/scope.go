package runner

import (
	"slices"

	"example.com/runner/internal/args"
	"example.com/runner/internal/factname"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/inventory"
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
	item   *loopItem // nil but in a loop with a lookahead
	// The variables of the play's roles and files, and of the includes around the task.
	roleDefaults, roleVars, fileVars *value.Dict
	includeVars                      []*value.Dict
	// inventoryVars saves an entry of hostvars from asking the inventory for each variable.
	inventoryVars *inventory.HostVars
}

// staticScope is what can be seen before the play runs.
func (r *run) staticScope(play *playbook.Play, context *playbook.Context, h *host) *scope {
	return &scope{run: r, play: play, context: context, host: h, fileVars: play.StaticVars(), roles: play.Used,
		roleDefaults: &play.RoleDefaults, roleVars: &play.RoleVars}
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
	lookups := lookupTable
	if s.item != nil {
		lookups = s.item.lookups
	}
	return template.Env{Scope: s, Lookups: lookups, Warn: s.run.warn, Vault: s.run.Vault, Templates: s.templates(), Plugins: s.plugin}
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
	other.host, other.delegate, other.inventoryVars = h, nil, nil
	return &other
}

// layers lists the dicts of variables from the highest precedence to the lowest, in two parts: the
// facts, whose keys lack their "ansible_" prefix, rank between them. It appends to room.
func (s *scope) layers(room []*value.Dict) (aboveFacts, belowFacts []*value.Dict) {
	all := append(room, s.run.extraVars)
	if s.context != nil {
		all = appendReversed(appendReversed(all, s.includeVars), s.context.Params)
	}
	if s.host != nil {
		all = appendReversed(appendReversed(all, s.host.setVars.layers()), s.host.includedVars.layers())
	}
	var roleVars, roleDefaults *value.Dict
	if s.context != nil {
		if role := s.context.Role; role != nil {
			roleVars, roleDefaults = role.Vars, role.Defaults
		}
		all = append(appendReversed(all, s.context.Vars), roleVars, s.roleVars, s.fileVars, s.play.PlayVars)
	}
	above := len(all)
	if s.host != nil {
		vars := s.inventoryVars
		if vars == nil {
			vars = s.run.Inventory.HostVars(s.host.name)
		}
		if all = append(all, s.host.bareFacts.get()); vars != nil {
			all = append(all, vars.Own, vars.OfGroups)
		}
	}
	all = append(all, roleDefaults, s.roleDefaults)
	return all[:above], all[above:]
}

func appendReversed(layers, more []*value.Dict) []*value.Dict {
	for _, layer := range slices.Backward(more) {
		layers = append(layers, layer)
	}
	return layers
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
	s.item.noteVariable(name)
	if v, ok := s.magic(name); ok {
		return v, true
	}
	var room [24]*value.Dict
	above, below := s.layers(room[:0])
	if v, ok := firstIn(above, name); ok {
		return v, true
	}
	// What a host reports, such as an interface named "host", must not redirect the connection.
	if fact, ok := factname.Key(name); ok && s.host != nil && !connectionVariables[name] {
		if v, ok := s.host.facts.get().Get(fact); ok {
			return v, true
		}
	}
	return firstIn(below, name)
}

func firstIn(layers []*value.Dict, name string) (any, bool) {
	for _, layer := range layers {
		if layer.Len() == 0 {
			continue
		}
		if v, ok := layer.Get(name); ok {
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
	for _, layer := range slices.Concat(s.layers(nil)) {
		names = append(names, layer.Keys()...)
	}
	if s.host != nil {
		for _, fact := range s.host.facts.get().Keys() {
			if name := factname.Variable(fact); !connectionVariables[name] {
				names = append(names, name)
			}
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
			err = args.Into(value.Copy(v), into)
		}
		if err != nil {
			return false, prefixed(name, err)
		}
		return true, nil
	}
	return false, nil
}
