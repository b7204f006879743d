package playbook

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A collection's roles and playbooks are YAML, so they can be used even though its plugins cannot.

var (
	qualifiedName    = regexp.MustCompile(`^(\w+)\.(\w+)\.([\w.-]+)$`)
	insideCollection = regexp.MustCompile(`/ansible_collections/(\w+)/(\w+)/(roles|playbooks)(/|$)`)
)

// collectionOf is the collection that a path is in, or "".
func collectionOf(path string) string {
	if m := insideCollection.FindStringSubmatch(path); m != nil {
		return m[1] + "." + m[2]
	}
	return ""
}

// inCollection finds "namespace.collection.name" under that collection's folder; "" if it is not there.
func (l *Loader) inCollection(name, folder, playbookDir string) string {
	m := qualifiedName.FindStringSubmatch(name)
	if m == nil {
		return ""
	}
	roots := slices.Concat([]string{filepath.Join(playbookDir, "collections")}, l.CollectionsPath)
	if at := insideCollection.FindStringIndex(playbookDir); at != nil {
		roots = slices.Insert(roots, 0, playbookDir[:at[0]])
	}
	for _, root := range roots {
		base := filepath.Join(strings.TrimSuffix(root, "/ansible_collections"), "ansible_collections", m[1], m[2], folder, strings.ReplaceAll(m[3], ".", "/"))
		for _, extension := range []string{"", ".yml", ".yaml"} {
			if info, err := os.Stat(base + extension); err == nil && info.IsDir() == (folder == "roles") {
				return base + extension
			}
		}
	}
	return ""
}

func (l *Loader) findPlaybook(name, dir string) (string, error) {
	path, err := Find(name, dir)
	if found := l.inCollection(name, "playbooks", dir); err != nil && found != "" {
		return found, nil
	}
	return path, err
}

func (p *parser) findRole(name string, context Context) (string, error) {
	candidates, folders := []string{name}, []string{filepath.Join(p.play.Dir, "roles")}
	collections := with([]string{collectionOf(p.play.Dir)}, context.Collections...)
	if context.Role != nil {
		folders, collections = append(folders, filepath.Dir(context.Role.Dir)), slices.Insert(collections, 0, context.Role.Collection)
	}
	for _, collection := range collections {
		candidates = append(candidates, collection+"."+name)
	}
	for _, candidate := range candidates {
		if dir := p.inCollection(candidate, "roles", p.play.Dir); dir != "" {
			return dir, nil
		}
	}
	return Find(name, slices.Concat(folders, p.RolesPath, []string{p.play.Dir})...)
}
