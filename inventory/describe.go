package inventory

import (
	"example.com/runner/internal/diag"
	"example.com/runner/internal/yamlfile"
)

// Setting is one place that gives a variable a value.
type Setting struct {
	Name  string
	Value any // with its templates not evaluated
	Pos   diag.Pos
	// Group is the group that it is set for; empty if it is the host's own.
	Group string
	// Written is the value as the file has it; nil if no file does.
	Written *yamlfile.Node
}

// Settings lists what sets a host's variables, the weakest first, so the last of each name holds.
func (inv *Inventory) Settings(host string) []Setting {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	h := inv.find(host)
	if h == nil {
		return nil
	}
	var settings []Setting
	for _, layer := range inv.layers(h, inv.groupsOf(h)) {
		settings = layer.appendTo(settings)
	}
	return settings
}

// AllSettings lists the settings of every group and host, also of groups that have no hosts.
func (inv *Inventory) AllSettings() []Setting {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	var settings []Setting
	for _, name := range inv.groupNames {
		settings = layer{&inv.groups[name].vars, name}.appendTo(settings)
		for _, folder := range inv.folders() {
			settings = layer{folder.read[owner{groupVars, name}], name}.appendTo(settings)
		}
	}
	for _, h := range inv.hostOrder {
		settings = append(settings, h.vars.settings...)
		for _, folder := range inv.folders() {
			settings = layer{varSet: folder.read[owner{hostVars, h.name}]}.appendTo(settings)
		}
	}
	return settings
}

func (l layer) appendTo(settings []Setting) []Setting {
	if l.varSet == nil {
		return settings
	}
	for _, setting := range l.settings {
		setting.Group = l.group
		settings = append(settings, setting)
	}
	return settings
}

// Names lists the groups and hosts of the sources, as far as they can be read. It reads no
// group_vars or host_vars, so it needs no vault password for them.
func Names(sources ...string) []string {
	inv := newInventory()
	for _, source := range sources {
		_ = inv.readSource(source) // what came before a mistake still counts
	}
	return append(inv.Groups(), inv.Hosts(all)...)
}

// Members lists the groups and hosts that are directly in a group. "all" has only groups.
func (inv *Inventory) Members(group string) (children, hosts []string) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	g := inv.groups[group]
	if g == nil {
		return nil, nil
	}
	var groups, own nameSet
	for _, child := range inv.childrenOf(g) {
		groups.add(child.name)
	}
	if group != all {
		for _, h := range inv.ownHosts(g) {
			own.add(h.name)
		}
	}
	return groups.list, own.list
}
