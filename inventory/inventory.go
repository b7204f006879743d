// Package inventory loads hosts, groups and their variables, and matches host patterns.
package inventory

import (
	"errors"

	"example.com/runner/internal/value"
)

// Inventory is a set of hosts and groups. It is safe for concurrent use. The slices and
// dicts that it returns are shared, so that reading stays cheap; do not change them.
type Inventory struct{}

// Load reads files, folders and "host1,host2," lists, with the group_vars and host_vars beside
// them. With no source there is only the implicit localhost.
func Load(sources ...string) (*Inventory, error) { return nil, errors.New("not landed") }

// Warnings lists what was odd but usable in the files read so far.
func (inv *Inventory) Warnings() []string { return nil }

// AddVarsFolder reads the group_vars and host_vars beside a playbook. Reading a folder again does nothing.
func (inv *Inventory) AddVarsFolder(dir string) error { return nil }

// Match returns the hosts that pattern names, in Ansible's order, and those of its terms that name
// no host or group. "localhost", "127.0.0.1" and "::1" match the implicit localhost.
func (inv *Inventory) Match(pattern string) (hosts, unknown []string, err error) {
	return nil, nil, nil
}

// Has reports whether host is in the inventory or is the implicit localhost.
func (inv *Inventory) Has(host string) bool { return false }

// Groups returns the names of all groups, "all" and "ungrouped" first.
func (inv *Inventory) Groups() []string { return nil }

// Hosts returns the hosts of a group and of its descendants; none if there is no such group.
func (inv *Inventory) Hosts(group string) []string { return nil }

// Vars returns a host's variables by Ansible's precedence, with their templates not evaluated.
// They include inventory_hostname, inventory_hostname_short, group_names, inventory_dir and
// inventory_file, and ansible_connection for the implicit localhost.
func (inv *Inventory) Vars(host string) *value.Dict { return nil }

// AddHost adds a host or updates its variables, and puts it in groups, which are made as needed.
// It reports whether anything changed.
func (inv *Inventory) AddHost(host string, groups []string, vars *value.Dict) (bool, error) {
	return false, nil
}

// AddChildGroup makes child a member of parent, making either as needed.
func (inv *Inventory) AddChildGroup(parent, child string) error { return nil }
