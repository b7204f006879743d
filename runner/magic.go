package runner

import (
	"sync/atomic"

	"example.com/runner/internal/value"
)

// batchVars are the host lists that a play's tasks see. They are replaced when a host is lost.
type batchVars struct {
	playName         string
	all, left, batch []any
}

// ansibleVersion is the release whose behaviour we follow. Playbooks gate on it.
var ansibleVersion = value.NewDict("full", "2.20.0", "major", 2, "minor", 20, "revision", 0, "string", "2.20.0")

// magicNames are those that listing a scope shows.
var magicNames = []string{"groups", "playbook_dir", "ansible_facts", "ansible_check_mode", "ansible_diff_mode",
	"ansible_verbosity", "ansible_forks", "ansible_version", "ansible_run_tags", "ansible_skip_tags", "ansible_limit",
	"role_name", "role_path", "ansible_role_name", "ansible_play_name", "ansible_play_hosts", "ansible_play_hosts_all",
	"ansible_play_batch"}

// magic finds the variables that the engine defines. No other source overrides them.
func (s *scope) magic(name string) (any, bool) {
	r := s.run
	switch name {
	case "groups":
		return r.groups.get(r), true
	case "hostvars":
		return hostvars{s}, s.context != nil
	case "vars":
		return s, s.context != nil
	case "omit":
		return value.Omit{}, true
	case "playbook_dir":
		return s.play.Dir, true
	case "ansible_check_mode":
		return r.Check, true
	case "ansible_diff_mode":
		return r.Diff, true
	case "ansible_verbosity":
		return r.Verbosity, true
	case "ansible_forks":
		return r.Forks, true
	case "ansible_version":
		return ansibleVersion, true
	case "ansible_limit":
		return r.Limit, r.Limit != ""
	case "ansible_skip_tags":
		return value.From(r.SkipTags), true
	case "ansible_run_tags":
		if len(r.Tags) == 0 {
			return []any{"all"}, true
		}
		return value.From(r.Tags), true
	case "ansible_facts":
		if s.host == nil {
			return nil, false
		}
		return value.From(s.host.facts.get()), true
	}
	if s.context != nil && s.context.Role != nil {
		switch name {
		case "role_name", "ansible_role_name":
			return s.context.Role.Name, true
		case "role_path":
			return s.context.Role.Dir, true
		}
	}
	if s.batch != nil {
		switch name {
		case "ansible_play_name":
			return s.batch.playName, true
		case "ansible_play_hosts_all":
			return s.batch.all, true
		case "ansible_play_hosts":
			return s.batch.left, true
		case "ansible_play_batch", "play_hosts":
			return s.batch.batch, true
		}
	}
	return nil, false
}

// hostvars finds a host's variables only when they are asked for.
type hostvars struct {
	from *scope
}

func (v hostvars) Lookup(name string) (any, bool) {
	r := v.from.run
	if !r.Inventory.Has(name) {
		return nil, false
	}
	return &hostScope{scope{run: r, play: v.from.play, host: r.host(name)}}, true
}

func (v hostvars) Names() []string { return v.from.run.Inventory.Hosts("all") }

// hostScope is an entry of hostvars. Its templates may use hostvars in turn.
type hostScope struct {
	scope
}

func (s *hostScope) Lookup(name string) (any, bool) {
	if name == "hostvars" {
		return hostvars{&s.scope}, true
	}
	return s.scope.Lookup(name)
}

// groupsCache holds the variable "groups" until the inventory changes.
type groupsCache struct {
	current atomic.Pointer[value.Dict]
}

func (c *groupsCache) get(r *run) *value.Dict {
	groups := c.current.Load()
	if groups == nil {
		groups = &value.Dict{}
		for _, name := range r.Inventory.Groups() {
			groups.Set(name, value.From(r.Inventory.Hosts(name)))
		}
		c.current.Store(groups)
	}
	return groups
}

// forget is called between tasks, when nothing is reading.
func (c *groupsCache) forget() { c.current.Store(nil) }
