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

// varSet is the variables of one level of precedence, with every setting that led to them.
type varSet struct {
	values   value.Dict
	settings []Setting
}

func (s *varSet) add(settings ...Setting) {
	for _, setting := range settings {
		s.values.Set(setting.Name, setting.Value)
	}
	s.settings = append(s.settings, settings...)
}

func (s *varSet) set(name string, v any, pos diag.Pos) {
	s.add(Setting{Name: name, Value: v, Pos: pos})
}

func (s *varSet) readYAML(node *yamlfile.Node) error {
	if node.Kind != yamlfile.Map {
		_, err := node.Vars()
		return err
	}
	for _, pair := range node.Pairs {
		s.add(Setting{Name: pair.Name(), Value: pair.Value.Value(), Pos: pair.Key.Pos, Written: pair.Value})
	}
	return nil
}

const priorityVar = "ansible_group_priority"

func (g *group) setVar(s Setting) error {
	if s.Name != priorityVar {
		g.vars.add(s)
		return nil
	}
	priority, err := strconv.Atoi(value.Text(value.Bare(s.Value)))
	if err != nil {
		return diag.Hint(diag.Errorf(s.Pos, "%s is %s, not a whole number", priorityVar, value.Repr(s.Value)),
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

// layer is a set of variables and the group that it is for; none if it is a host's own.
type layer struct {
	*varSet
	group string
}

// layers lists every set of variables that applies to a host in groups, the weakest first.
func (inv *Inventory) layers(h *host, groups []*group) []layer {
	layers := []layer{{&inv.groups[all].vars, all}}
	for _, g := range groups {
		layers = append(layers, layer{&g.vars, g.name})
	}
	folders := inv.folders()
	for _, folder := range folders {
		layers = append(layers, layer{folder.read[owner{groupVars, all}], all})
	}
	for _, folder := range folders {
		for _, g := range groups {
			layers = append(layers, layer{folder.read[owner{groupVars, g.name}], g.name})
		}
	}
	layers = append(layers, layer{varSet: &h.vars})
	for _, folder := range folders {
		layers = append(layers, layer{varSet: folder.read[owner{hostVars, h.name}]})
	}
	return slices.DeleteFunc(layers, func(l layer) bool { return l.varSet == nil })
}

func (inv *Inventory) mergeVars(h *host) *HostVars {
	groups := inv.groupsOf(h)
	layers, names := inv.layers(h, groups), make([]string, len(groups))
	for i, g := range groups {
		names[i] = g.name
	}
	slices.Sort(names)
	firstOwn := slices.IndexFunc(layers, func(l layer) bool { return l.group == "" })
	key := h.file + "\x00" + strings.Join(names, "\x00")
	if inv.groupVarsOf[key] == nil {
		inv.groupVarsOf[key] = mergeGroupVars(h, layers[:firstOwn])
	}
	own := &value.Dict{}
	for _, layer := range layers[firstOwn:] {
		own.Update(&layer.values)
	}
	own.Set("inventory_hostname", h.name)
	own.Set("inventory_hostname_short", shortName(h.name))
	own.Set("group_names", value.From(names))
	return &HostVars{Own: own, OfGroups: inv.groupVarsOf[key]}
}

func mergeGroupVars(h *host, layers []layer) *value.Dict {
	vars := &value.Dict{}
	if h.file != "" {
		vars.Set("inventory_file", h.file)
		vars.Set("inventory_dir", filepath.Dir(h.file))
	} else if !h.implicit {
		vars.Set("inventory_file", nil)
		vars.Set("inventory_dir", nil)
	}
	for _, layer := range layers {
		vars.Update(&layer.values)
	}
	return vars
}

func shortName(name string) string {
	if _, err := netip.ParseAddr(name); err == nil {
		return name
	}
	short, _, _ := strings.Cut(name, ".")
	return short
}
