package inventory

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

const (
	all       = "all"
	ungrouped = "ungrouped"
)

var localNames = []string{"localhost", "127.0.0.1", "::1"}

type host struct {
	name     string
	file     string // the absolute path of the first file that named it, if any
	groups   []*group
	vars     varSet
	implicit bool
}

type group struct {
	name              string
	priority          int
	hosts             []*host
	parents, children []*group
	vars              varSet
}

func newGroup(name string) *group { return &group{name: name, priority: 1} }

func checkName(kind, name string) error {
	switch {
	case strings.TrimSpace(name) == "":
		return fmt.Errorf("a %s has no name", kind)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return diag.Hint(fmt.Errorf("the %s name %q is not printable text", kind, name), "save the file as UTF-8 text")
	case kind == "host" && name[0] == '-':
		return diag.Hint(fmt.Errorf("the host name %q starts with \"-\"", name), "write host names without a dash before them")
	}
	return nil
}

// forget drops everything that was worked out from the groups' shape.
func (inv *Inventory) forget() {
	inv.hostsOf, inv.depthOf, inv.varsOf = map[*group][]string{}, map[*group]int{}, map[string]*HostVars{}
	inv.groupVarsOf = map[string]*value.Dict{}
	inv.version.Add(1)
}

func (inv *Inventory) forgetMembers() {
	if len(inv.hostsOf) > 0 {
		inv.hostsOf = map[*group][]string{}
	}
}

// find returns the host of that name, which for one of this machine's names always exists.
func (inv *Inventory) find(name string) *host {
	switch h := inv.hosts[name]; {
	case h != nil || !slices.Contains(localNames, name):
		return h
	case inv.localhost != nil:
		return inv.localhost
	}
	h := &host{name: name, implicit: true}
	h.vars.set("ansible_connection", "local", diag.Pos{})
	return h
}

func (inv *Inventory) ensureHost(name, file string) *host {
	h := inv.hosts[name]
	if h == nil {
		h = &host{name: name, file: file}
		inv.hosts[name], inv.hostOrder = h, append(inv.hostOrder, h)
		if inv.localhost == nil && slices.Contains(localNames, name) {
			inv.localhost = h
		}
		inv.forgetMembers()
	}
	return h
}

func (inv *Inventory) ensureGroup(name string) *group {
	if inv.groups[name] == nil {
		inv.groups[name], inv.groupNames = newGroup(name), append(inv.groupNames, name)
	}
	return inv.groups[name]
}

// join puts h in g and reports whether that is new.
func (inv *Inventory) join(h *host, g *group) bool {
	if slices.Contains(h.groups, g) {
		return false
	}
	h.groups, g.hosts = append(h.groups, g), append(g.hosts, h)
	inv.forgetMembers()
	return true
}

func (inv *Inventory) link(parent, child *group) error {
	switch {
	case slices.Contains(child.parents, parent):
		return nil
	case child.name == all:
		return diag.Hint(errors.New(`the group "all" cannot be a child`), "it already holds every group; name the groups that you mean")
	case child == parent || len(child.children) > 0 && slices.Contains(ancestry(parent), child):
		return diag.Hint(fmt.Errorf("the group %q would contain itself through %q", child.name, parent.name),
			"remove %q from the children of %q", child.name, parent.name)
	}
	parent.children, child.parents = append(parent.children, child), append(child.parents, parent)
	inv.forget()
	return nil
}

// walk lists groups and all that next leads to, level by level, each once.
func walk(groups []*group, next func(*group) []*group) []*group {
	var found []*group
	seen := map[*group]bool{}
	add := func(groups []*group) {
		for _, g := range groups {
			if !seen[g] {
				seen[g], found = true, append(found, g)
			}
		}
	}
	add(groups)
	for i := 0; i < len(found); i++ {
		add(next(found[i]))
	}
	return found
}

// ancestry lists groups and the groups that they were put in.
func ancestry(groups ...*group) []*group {
	return walk(groups, func(g *group) []*group { return g.parents })
}

func (inv *Inventory) childrenOf(g *group) []*group {
	if g.name != all {
		return g.children
	}
	children := append([]*group{inv.groups[ungrouped]}, g.children...)
	for _, name := range inv.groupNames[2:] {
		if orphan := inv.groups[name]; len(orphan.parents) == 0 {
			children = append(children, orphan)
		}
	}
	return children
}

func (h *host) grouped() bool {
	return slices.ContainsFunc(h.groups, func(g *group) bool { return g.name != all && g.name != ungrouped })
}

func (inv *Inventory) ownHosts(g *group) []*host {
	if g.name == ungrouped {
		return slices.DeleteFunc(slices.Concat(g.hosts, inv.hostOrder), (*host).grouped)
	}
	return g.hosts
}

// members lists a group's own hosts, then its children's, then its grandchildren's.
func (inv *Inventory) members(top *group) []string {
	if names, known := inv.hostsOf[top]; known {
		return names
	}
	var names nameSet
	for _, g := range walk([]*group{top}, inv.childrenOf) {
		for _, h := range inv.ownHosts(g) {
			names.add(h.name)
		}
	}
	inv.hostsOf[top] = slices.Clip(names.list)
	return inv.hostsOf[top]
}

// depth is the length of the longest way down from "all".
func (inv *Inventory) depth(g *group) int {
	depth, known := inv.depthOf[g]
	if known || g.name == all {
		return depth
	}
	for _, parent := range g.parents {
		depth = max(depth, inv.depth(parent))
	}
	inv.depthOf[g] = depth + 1
	return depth + 1
}

// nameSet keeps names once each, in the order they came.
type nameSet struct {
	list []string
	has  map[string]bool
}

func (s *nameSet) add(names ...string) {
	if s.has == nil {
		s.has = make(map[string]bool, len(names))
	}
	for _, name := range names {
		if !s.has[name] {
			s.has[name], s.list = true, append(s.list, name)
		}
	}
}
