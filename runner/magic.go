package runner

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/bridge"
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
	"ansible_play_batch", "ansible_config_file", "ansible_inventory_sources", "ansible_playbook_python", "ansible_search_path",
	"ansible_role_names", "ansible_play_role_names", "ansible_dependent_role_names", "role_names", "role_uuid",
	"ansible_parent_role_names", "ansible_parent_role_paths", "ansible_collection_name"}

// magic finds the variables that the engine defines. No other source overrides them.
func (s *scope) magic(name string) (any, bool) {
	r := s.run
	switch name {
	case "groups":
		return r.groups.get(r), true
	case "hostvars":
		if s.context == nil {
			return nil, false
		}
		return r.hostvars.of(r, s.play), true
	case "vars":
		return s, s.context != nil
	case "ansible_delegated_vars":
		return s.delegatedVars()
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
	case "ansible_config_file":
		return noneIfEmpty(r.Config.File), true
	case "ansible_inventory_sources":
		return inventorySources(r.Config.Inventory), true
	case "ansible_playbook_python":
		return localPython(), true
	case "ansible_search_path":
		if s.context == nil {
			return nil, false
		}
		return value.From(s.context.SearchBases(s.play)), true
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
	if s.context != nil {
		if v, ok := s.roleMagic(name); ok {
			return v, true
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

// delegatedVars has the variables of the task's delegate under its name. As in Ansible, their
// templates and inventory_hostname stay those of the task's own host.
func (s *scope) delegatedVars() (any, bool) {
	if s.context == nil || s.context.DelegateTo == nil || s.host == nil {
		return nil, false
	}
	delegate, context, undelegated := s.delegate, *s.context, *s
	context.DelegateTo, undelegated.context = nil, &context
	if delegate == nil { // conditions come before the keywords
		var name string
		if evalSetting(undelegated.env(), s.context.DelegateTo, &name) != nil || name == "" {
			return nil, false
		}
		delegate = s.run.host(name)
	}
	there, vars := undelegated.on(delegate), &value.Dict{}
	for _, name := range append(there.Names(), "ansible_host") {
		v, _ := there.Lookup(name)
		vars.Set(name, v)
	}
	vars.Set("inventory_hostname", s.host.name)
	return value.NewDict(delegate.name, vars), true
}

func inventorySources(given []string) []any {
	sources := []any{}
	for _, source := range given {
		if absolute, err := filepath.Abs(source); err == nil && !strings.Contains(source, ",") {
			source = absolute
		}
		sources = append(sources, source)
	}
	return sources
}

// localPython is for the playbooks that name it as localhost's interpreter, which runner does not use.
var localPython = sync.OnceValue(func() string {
	path, _ := exec.LookPath("python3")
	return cmp.Or(bridge.PlaybookPython(), path, "python3")
})

// implied finds the variables that a task has unless something sets them: how its host is reached.
func (s *scope) implied(name string) (any, bool) {
	if s.context == nil || s.host == nil || s.declaredOnly {
		return nil, false
	}
	if !connectionVariables[name] && name != "environment" {
		return nil, false
	}
	if s.delegate != nil {
		s = s.on(s.delegate)
	}
	var v any
	reader := s.settings()
	switch name {
	case "environment":
		return settingValues(s.context.Environment), true
	case "ansible_host", "ansible_ssh_host":
		v = s.host.name
		reader.read(&v, nil, hostVars)
	case "ansible_user", "ansible_ssh_user":
		v = noneIfEmpty(s.run.User)
		reader.read(&v, s.context.RemoteUser, userVars)
	case "ansible_port", "ansible_ssh_port":
		reader.read(&v, s.context.Port, portVars)
	case "ansible_connection":
		v = "ssh"
		reader.read(&v, s.context.Connection, nil)
	}
	return v, v != nil && reader.err == nil
}

// groupsCache holds the variable "groups" until the inventory changes.
type groupsCache struct {
	mu      sync.Mutex
	current *value.Dict
}

func (c *groupsCache) get(r *run) *value.Dict {
	c.mu.Lock()
	defer c.mu.Unlock()
	groups := c.current
	if groups == nil {
		groups = &value.Dict{}
		for _, name := range r.Inventory.Groups() {
			groups.Set(name, value.From(r.Inventory.Hosts(name)))
		}
		c.current = groups
	}
	return groups
}

func (c *groupsCache) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current = nil
}
