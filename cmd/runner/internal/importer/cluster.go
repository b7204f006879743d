package importer

import (
	"slices"

	"example.com/runner/internal/value"
)

// cluster is what an import has gathered, in our terms.
type cluster struct {
	source string
	vars   *value.Dict
	hosts  []*host
	// groups are the user's own, each with its hosts.
	groups  []group
	files   map[string]string
	omitted []omission
	notes   []string
}

type host struct {
	name     string
	isServer bool
	vars     *value.Dict
}

type group struct {
	name  string
	hosts []string
}

func newCluster(source string) *cluster {
	return &cluster{source: source, vars: &value.Dict{}, files: map[string]string{}}
}

func (c *cluster) inRole(isServer bool) []*host {
	return slices.DeleteFunc(slices.Clone(c.hosts), func(h *host) bool { return h.isServer != isServer })
}

// inner is the mapping under a key, which is made if need be.
func inner(d *value.Dict, key string) *value.Dict {
	found, _ := d.Get(key)
	mapping, isMapping := found.(*value.Dict)
	if !isMapping {
		mapping = &value.Dict{}
		d.Set(key, mapping)
	}
	return mapping
}

func asList(v any) []any {
	if items, isList := v.([]any); isList || v == nil {
		return items
	}
	return []any{v}
}

// addTo appends to the list under a key.
func addTo(d *value.Dict, key string, items ...any) {
	if found, _ := d.Get(key); len(items) > 0 {
		d.Set(key, append(asList(found), items...))
	}
}

// ownVariables describe one machine, so a host that is added later must not inherit them.
var ownVariables = []string{"ansible_host", "ansible_ssh_host", "node_name", "node_ip", "node_labels", "node_taints", "server_role"}

// takeCommon moves the variables that these hosts all have alike into shared, apart from those named.
func takeCommon(hosts []*host, shared *value.Dict, except ...string) {
	if len(hosts) == 0 {
		return
	}
	for _, name := range hosts[0].vars.Keys() {
		v, _ := hosts[0].vars.Get(name)
		if slices.Contains(ownVariables, name) || slices.Contains(except, name) || slices.ContainsFunc(hosts, func(h *host) bool {
			other, has := h.vars.Get(name)
			return !has || !value.Equal(v, other)
		}) {
			continue
		}
		shared.Set(name, v)
		for _, h := range hosts {
			h.vars.Delete(name)
		}
	}
}

// inventory sets each variable as high up as it holds.
func (c *cluster) inventory() *value.Dict {
	takeCommon(c.hosts, c.vars, "server_config")
	children := &value.Dict{}
	for _, name := range []string{"servers", "agents"} {
		hosts, shared, role := c.inRole(name == "servers"), &value.Dict{}, inner(children, name)
		if takeCommon(hosts, shared); shared.Len() > 0 {
			role.Set("vars", shared)
		}
		listed := inner(role, "hosts")
		for _, h := range hosts {
			listed.Set(h.name, h.vars)
		}
	}
	for _, g := range c.groups {
		for _, name := range g.hosts {
			inner(inner(inner(children, g.name), "hosts"), name)
		}
	}
	return value.NewDict("all", value.NewDict("vars", c.vars, "children", children))
}
