package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"gopkg.in/yaml.v3"
)

// routing is a collection's meta/runtime.yml, or ansible-core's list of what has moved to collections.
type routing struct {
	// Nodes, because Ansible takes a repeated key and a typed map would not.
	Plugins      map[Kind]yaml.Node `yaml:"plugin_routing"`
	ActionGroups map[string][]any   `yaml:"action_groups"`
}

type route struct {
	Redirect     string `yaml:"redirect"`
	ActionPlugin string `yaml:"action_plugin"`
	Tombstone    *struct {
		Text string `yaml:"warning_text"`
	} `yaml:"tombstone"`
}

// routing is empty for a collection that has none or is not installed.
func (c *Catalog) routing(collection string) (*routing, error) {
	var path string
	if collection != core {
		if dir := c.Collection(collection); dir != "" {
			path = filepath.Join(dir, "meta", "runtime.yml")
		}
	} else if ansible, err := c.installation(); err == nil {
		path = filepath.Join(ansible.dir, "config", "ansible_builtin_runtime.yml")
	}
	return c.routings.get(path, func() (*routing, error) {
		r := &routing{}
		data, err := os.ReadFile(path)
		if err == nil {
			err = yaml.Unmarshal(data, r)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return r, fmt.Errorf("%s: %w", path, err)
		}
		return r, nil
	})
}

func (c *Catalog) route(collection string, kind Kind, name string) (found route, err error) {
	r, err := c.routing(collection)
	entries := r.Plugins[kind].Content
	for i := 0; i+1 < len(entries) && err == nil; i += 2 {
		if entries[i].Value == name {
			err = entries[i+1].Decode(&found)
		}
	}
	return found, err
}

func (c *Catalog) routedNames(collection string, kind Kind) (names []string) {
	r, _ := c.routing(collection) // only for suggestions
	for i, entry := range r.Plugins[kind].Content {
		if i%2 == 0 {
			names = append(names, entry.Value)
		}
	}
	return names
}

// HasGroup reports whether an installed collection, or ansible-core for a short name, defines an action group.
func (c *Catalog) HasGroup(name string) bool {
	collection, short := splitName(name)
	r, _ := c.routing(cmp.Or(collection, core)) // a module of it would report a mistake
	return r.ActionGroups[short] != nil
}

// Groups are the keys of module_defaults, such as "group/community.docker.docker", that cover the module.
func (m *Module) Groups() (groups []string) {
	collection, short := splitName(m.Name)
	if collection == "" || collection == core {
		return nil
	}
	r, _ := m.catalog.routing(collection) // finding the module has read it
	for group, members := range r.ActionGroups {
		if slices.ContainsFunc(members, func(member any) bool { return member == short || member == m.Name }) {
			groups = append(groups, "group/"+group, "group/"+collection+"."+group)
		}
	}
	slices.Sort(groups)
	return groups
}
