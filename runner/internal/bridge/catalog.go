// Package bridge runs the modules and plugins that are not built in, from the user's own files: a
// project's library, installed collections and an installed ansible-core. It follows the module
// protocol of Ansible's developer guide, and holds none of Ansible's code.
package bridge

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"example.com/runner/internal/diag"
)

// Kind is a kind of plugin, as a collection names its folder.
type Kind string

// The kinds.
const (
	Modules     Kind = "modules"
	Filter      Kind = "filter"
	Test        Kind = "test"
	Lookup      Kind = "lookup"
	ModuleUtils Kind = "module_utils"

	action Kind = "action"
)

// localFolder is where a project or a role keeps its own.
func (k Kind) localFolder() string {
	switch k {
	case Modules:
		return "library"
	case ModuleUtils:
		return string(k)
	}
	return string(k) + "_plugins"
}

const core = "ansible.builtin"

// Catalog finds modules and plugins. It reads nothing until it is asked, and is safe for concurrent use.
type Catalog struct {
	// CollectionsPath and Paths are what ansible.cfg adds to the folders of playbooks and roles.
	CollectionsPath []string
	Paths           map[Kind][]string

	mu      sync.Mutex
	folders []string // of playbooks and roles
	roots   []string // that may hold ansible_collections

	ansible  memo[struct{}, *installation]
	routings memo[string, *routing]
	listings memo[string, []string]
	sources  memo[string, *source]
	modules  memo[string, *Module]
	words    memo[string, map[string]bool]
	plugins  sync.Map // those that were found
	process  *process // under mu; nil until a plugin is called
}

// memo computes each key's value once.
type memo[K comparable, V any] struct{ known sync.Map }

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	once, known := m.known.Load(key)
	if !known {
		once, _ = m.known.LoadOrStore(key, sync.OnceValues(compute))
	}
	return once.(func() (V, error))()
}

// AddFolder makes what lies in a playbook's or a role's folder known to all that is read after it, as Ansible does.
func (c *Catalog) AddFolder(dir string) { c.add(&c.folders, dir) }

// AddCollections adds a folder that may hold ansible_collections, ahead of CollectionsPath.
func (c *Catalog) AddCollections(root string) { c.add(&c.roots, root) }

func (c *Catalog) add(list *[]string, dir string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(*list, dir) {
		*list = append(*list, dir)
	}
}

func (c *Catalog) installation() (*installation, error) {
	return c.ansible.get(struct{}{}, findInstallation)
}

// Python is the interpreter that the operator's Ansible runs on; "" without one.
func (c *Catalog) Python() string {
	if ansible, err := c.installation(); err == nil {
		return ansible.python
	}
	return ""
}

// localFolders lists where a kind may lie outside collections, with the folders in first ahead.
func (c *Catalog) localFolders(kind Kind, first ...string) (dirs []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, dir := range slices.Concat(first, c.folders) {
		if dir = filepath.Join(dir, kind.localFolder()); !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return append(dirs, c.Paths[kind]...)
}

func (c *Catalog) collectionRoots() (roots []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, root := range slices.Concat(c.roots, c.CollectionsPath) {
		roots = append(roots, strings.TrimSuffix(root, "/ansible_collections"))
	}
	return roots
}

// OwnCollection is the folder of "namespace.name" among the collections that did not come with Ansible, or "".
func (c *Catalog) OwnCollection(name string) string {
	return collectionUnder(name, c.collectionRoots()...)
}

// Collection is the folder of "namespace.name", or "" if that is not installed.
func (c *Catalog) Collection(name string) string {
	if dir := c.OwnCollection(name); dir != "" {
		return dir
	}
	if ansible, err := c.installation(); err == nil {
		return collectionUnder(name, filepath.Dir(ansible.dir))
	}
	return ""
}

func collectionUnder(name string, roots ...string) string {
	for _, root := range roots {
		dir := filepath.Join(root, "ansible_collections", strings.Replace(name, ".", "/", 1))
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			return dir
		}
	}
	return ""
}

// pluginFolder is where a collection, or ansible-core, keeps a kind.
func (c *Catalog) pluginFolder(collection string, kind Kind) (string, error) {
	if collection != core {
		if dir := c.Collection(collection); dir != "" {
			return filepath.Join(dir, "plugins", string(kind)), nil
		}
		return "", diag.Hint(fmt.Errorf("the collection %s is not installed", collection), "%s", c.installHint(collection))
	}
	ansible, err := c.installation()
	switch {
	case err != nil:
		return "", err
	case kind == Modules || kind == ModuleUtils:
		return filepath.Join(ansible.dir, string(kind)), nil
	}
	return filepath.Join(ansible.dir, "plugins", string(kind)), nil
}

func (c *Catalog) installHint(collection string) string {
	hint := fmt.Sprintf("run \"ansible-galaxy collection install %s\"", collection)
	if _, err := c.installation(); err != nil {
		return "runner takes it from Ansible: " + installAnsible + "; if that does not bring it, " + hint
	}
	return hint
}

// maxDepth ends a walk that links lead in a circle.
const maxDepth = 12

// files lists a folder's files at any depth, through links, by their paths inside it.
func (c *Catalog) files(dir string) []string {
	names, _ := c.listings.get(dir, func() ([]string, error) { return filesUnder(dir, "", maxDepth), nil })
	return names
}

func filesUnder(root, dir string, depth int) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(root, dir)) // most do not exist
	for _, entry := range entries {
		name, isDir := filepath.Join(dir, entry.Name()), entry.IsDir()
		if entry.Type()&os.ModeSymlink != 0 {
			info, err := os.Stat(filepath.Join(root, name))
			if err != nil {
				continue
			}
			isDir = info.IsDir()
		}
		switch {
		case strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__pycache__":
		case !isDir:
			names = append(names, name)
		case depth > 0:
			names = append(names, filesUnder(root, name, depth-1)...)
		}
	}
	return names
}

// splitName cuts "namespace.collection.name". A short name has no collection.
func splitName(name string) (collection, short string) {
	if parts := strings.SplitN(name, ".", 3); len(parts) == 3 {
		return parts[0] + "." + parts[1], parts[2]
	}
	return "", name
}
