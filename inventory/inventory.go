// Package inventory loads hosts, groups and their variables, and matches host patterns.
package inventory

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// Inventory is a set of hosts and groups. It is safe for concurrent use. The slices and
// dicts that it returns are shared, so that reading stays cheap; do not change them.
type Inventory struct {
	mu         sync.Mutex
	hosts      map[string]*host
	hostOrder  []*host
	groups     map[string]*group
	groupNames []string
	localhost  *host // the first host with one of this machine's names; it replaces the implicit one
	warnings   []string
	loader     Loader

	sourceFolders, playbookFolders []*varsFolder

	hostsOf map[*group][]string
	depthOf map[*group]int
	varsOf  map[string]*HostVars
	// groupVarsOf is keyed by the file and the groups that hosts have in common.
	groupVarsOf map[string]*value.Dict
	version     atomic.Uint64
}

// Load is the function of that name, with the loader's settings.
func (l Loader) Load(sources ...string) (*Inventory, error) {
	if err := l.check(); err != nil {
		return nil, fmt.Errorf("the patterns of files to ignore: %w", err)
	}
	inv := newInventory()
	inv.loader = l
	var errs []error
	for _, source := range sources {
		errs = append(errs, inv.readSource(source))
	}
	for _, folder := range inv.sourceFolders {
		errs = append(errs, inv.readKnownNames(folder))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	for _, name := range inv.groupNames {
		if inv.hosts[name] != nil {
			inv.warn(fmt.Sprintf("%q names both a host and a group; as a pattern it means the host", name))
		}
	}
	return inv, nil
}

func newInventory() *Inventory {
	inv := &Inventory{hosts: map[string]*host{}, groups: map[string]*group{}}
	for _, name := range []string{all, ungrouped} {
		inv.groups[name], inv.groupNames = newGroup(name), append(inv.groupNames, name)
	}
	inv.forget()
	return inv
}

// Warnings lists what was odd but usable in the files read so far.
func (inv *Inventory) Warnings() []string {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return slices.Clip(inv.warnings)
}

func (inv *Inventory) warn(message string) { inv.warnings = append(inv.warnings, message) }

// AddVarsFolder reads the group_vars and host_vars beside a playbook. Reading a folder again does nothing.
func (inv *Inventory) AddVarsFolder(dir string) error {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	folder, err := inv.openVarsFolder(dir)
	if err != nil || slices.Contains(inv.playbookFolders, folder) {
		return err
	}
	inv.playbookFolders = append(inv.playbookFolders, folder)
	inv.forget()
	return inv.readKnownNames(folder)
}

// Has reports whether host is in the inventory or is the implicit localhost.
func (inv *Inventory) Has(host string) bool {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return inv.find(host) != nil
}

// Groups returns the names of all groups, "all" and "ungrouped" first.
func (inv *Inventory) Groups() []string {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return slices.Clip(inv.groupNames)
}

// Hosts returns the hosts of a group and of its descendants; none if there is no such group.
func (inv *Inventory) Hosts(group string) []string {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if g := inv.groups[group]; g != nil {
		return inv.members(g)
	}
	return nil
}

// Vars returns a host's variables by Ansible's precedence, with their templates not evaluated.
// They include inventory_hostname, inventory_hostname_short, group_names, inventory_dir and
// inventory_file, and ansible_connection for the implicit localhost.
func (inv *Inventory) Vars(host string) *value.Dict {
	vars := inv.HostVars(host)
	if vars == nil {
		return nil
	}
	vars.merge.Do(func() {
		vars.merged = vars.OfGroups.Clone()
		vars.merged.Update(vars.Own)
	})
	return vars.merged
}

// HostVars is Vars in two parts, of which Own wins. Hosts in the same groups share OfGroups, so that a
// large inventory does not hold its groups' variables once for each host.
type HostVars struct {
	Own, OfGroups *value.Dict

	merge  sync.Once
	merged *value.Dict
}

// HostVars is nil for a host that is not in the inventory.
func (inv *Inventory) HostVars(host string) *HostVars {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	h := inv.find(host)
	if h == nil {
		return nil
	}
	if inv.varsOf[h.name] == nil {
		inv.varsOf[h.name] = inv.mergeVars(h)
	}
	return inv.varsOf[h.name]
}

// Version changes whenever an answer of Has or Vars may have.
func (inv *Inventory) Version() uint64 { return inv.version.Load() }

// AddHost adds a host or updates its variables, and puts it in groups, which are made as needed.
// It reports whether anything changed.
func (inv *Inventory) AddHost(host string, groups []string, vars *value.Dict) (bool, error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if err := errors.Join(checkName("host", host), inv.prepareGroups(groups...), inv.readVarsFiles(hostVars, host)); err != nil {
		return false, err
	}
	changed := inv.hosts[host] == nil
	// Grouping the implicit localhost must not turn it into an SSH host.
	implicit := inv.localhost == nil && slices.Contains(localNames, host)
	h := inv.ensureHost(host, "")
	if implicit {
		h.vars.set("ansible_connection", "local", diag.Pos{})
	}
	for name, v := range vars.All() {
		if old, has := h.vars.values.Get(name); !has || !value.Equal(old, v) {
			h.vars.set(value.Text(name), v, diag.Pos{})
			changed = true
		}
	}
	for _, name := range groups {
		changed = inv.join(h, inv.ensureGroup(name)) || changed
	}
	if changed {
		delete(inv.varsOf, host)
		inv.version.Add(1)
	}
	return changed, nil
}

// AddChildGroup makes child a member of parent, making either as needed.
func (inv *Inventory) AddChildGroup(parent, child string) error {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if err := inv.prepareGroups(parent, child); err != nil {
		return err
	}
	return inv.link(inv.ensureGroup(parent), inv.ensureGroup(child))
}

// prepareGroups does everything that can fail before groups are made in the middle of a run.
func (inv *Inventory) prepareGroups(names ...string) error {
	var errs []error
	for _, name := range names {
		errs = append(errs, checkName("group", name), inv.readVarsFiles(groupVars, name))
	}
	return errors.Join(errs...)
}
