package inventory

import (
	"cmp"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
)

// varSet is the variables of one level of precedence, with the place where each was set.
type varSet struct {
	values value.Dict
	places map[any]diag.Pos
}

func (s *varSet) set(name, v any, pos diag.Pos) {
	if s.places == nil {
		s.places = map[any]diag.Pos{}
	}
	s.values.Set(name, v)
	s.places[name] = pos
}

func (s *varSet) update(other *varSet) {
	for name, v := range other.values.All() {
		s.set(name, v, other.places[name])
	}
}

func (s *varSet) readYAML(node *yamlfile.Node) error {
	if node.Kind != yamlfile.Map {
		_, err := node.Vars()
		return err
	}
	for _, pair := range node.Pairs {
		s.set(pair.Name(), pair.Value.Value(), pair.Key.Pos)
	}
	return nil
}

const priorityVar = "ansible_group_priority"

func (g *group) setVar(name, v any, pos diag.Pos) error {
	if name != priorityVar {
		g.vars.set(name, v, pos)
		return nil
	}
	priority, err := strconv.Atoi(value.Text(v))
	if err != nil {
		return diag.Hint(diag.Errorf(pos, "%s is %s, not a whole number", priorityVar, value.Repr(v)),
			"the default is 1, and the higher number wins")
	}
	g.priority = priority
	return nil
}

// groupsOf lists a host's groups apart from "all", the weakest first.
func (inv *Inventory) groupsOf(h *host) []*group {
	switch {
	case h.implicit:
		return nil
	case !h.grouped():
		return []*group{inv.groups[ungrouped]}
	}
	groups := slices.DeleteFunc(ancestry(h.groups...), func(g *group) bool { return g.name == all || g.name == ungrouped })
	slices.SortFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(inv.depth(a), inv.depth(b)), cmp.Compare(a.priority, b.priority), cmp.Compare(a.name, b.name))
	})
	return groups
}

// layers lists every set of variables that applies to a host in groups, the weakest first.
func (inv *Inventory) layers(h *host, groups []*group) []*varSet {
	layers := []*varSet{&inv.groups[all].vars}
	for _, g := range groups {
		layers = append(layers, &g.vars)
	}
	folders := inv.folders()
	for _, folder := range folders {
		layers = append(layers, folder.read[owner{groupVars, all}])
	}
	for _, folder := range folders {
		for _, g := range groups {
			layers = append(layers, folder.read[owner{groupVars, g.name}])
		}
	}
	layers = append(layers, &h.vars)
	for _, folder := range folders {
		layers = append(layers, folder.read[owner{hostVars, h.name}])
	}
	return slices.DeleteFunc(layers, func(s *varSet) bool { return s == nil })
}

func (inv *Inventory) mergeVars(h *host) *value.Dict {
	vars, groups := &value.Dict{}, inv.groupsOf(h)
	if h.file != "" {
		vars.Set("inventory_file", h.file)
		vars.Set("inventory_dir", filepath.Dir(h.file))
	} else if !h.implicit {
		vars.Set("inventory_file", nil)
		vars.Set("inventory_dir", nil)
	}
	for _, layer := range inv.layers(h, groups) {
		vars.Update(&layer.values)
	}
	names := make([]string, len(groups))
	for i, g := range groups {
		names[i] = g.name
	}
	slices.Sort(names)
	vars.Set("inventory_hostname", h.name)
	vars.Set("inventory_hostname_short", shortName(h.name))
	vars.Set("group_names", value.From(names))
	return vars
}

func shortName(name string) string {
	if _, err := netip.ParseAddr(name); err == nil {
		return name
	}
	short, _, _ := strings.Cut(name, ".")
	return short
}
