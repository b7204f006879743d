package playbook

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
)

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
func inCollection(name, folder string, find func(collection string) string) string {
	m := qualifiedName.FindStringSubmatch(name)
	if m == nil {
		return ""
	}
	dir := find(m[1] + "." + m[2])
	base := filepath.Join(dir, folder, strings.ReplaceAll(m[3], ".", "/"))
	for _, extension := range []string{"", ".yml", ".yaml"} {
		if info, err := os.Stat(base + extension); dir != "" && err == nil && info.IsDir() == (folder == "roles") {
			return base + extension
		}
	}
	return ""
}

func (l *Loader) findPlaybook(name, dir string) (string, error) {
	path, err := Find(name, dir)
	if err != nil {
		l.Catalog.AddCollections(filepath.Join(dir, "collections"))
		if path = inCollection(name, "playbooks", l.Catalog.Collection); path == "" {
			return "", err
		}
	}
	if absolute, err := filepath.Abs(path); err == nil {
		l.announce(filepath.Dir(absolute))
	}
	return path, nil
}

// findRole also makes the role's modules and plugins known.
func (p *parser) findRole(name string, context Context) (string, error) {
	p.announce(p.play.Dir)
	dir, err := p.roleFolder(name, context)
	if err == nil {
		p.Catalog.AddFolder(dir)
	}
	return dir, err
}

func (p *parser) roleFolder(name string, context Context) (string, error) {
	candidates, folders := []string{name}, []string{filepath.Join(p.play.Dir, "roles")}
	collections := with([]string{collectionOf(p.play.Dir)}, context.Collections...)
	if context.Role != nil {
		folders, collections = append(folders, filepath.Dir(context.Role.Dir)), slices.Insert(collections, 0, context.Role.Collection)
	}
	for _, collection := range collections {
		candidates = append(candidates, collection+"."+name)
	}
	among := func(find func(collection string) string) string {
		for _, candidate := range candidates {
			if dir := inCollection(candidate, "roles", find); dir != "" {
				return dir
			}
		}
		return ""
	}
	if dir := among(p.Catalog.OwnCollection); dir != "" {
		return dir, nil
	}
	dir, err := Find(name, slices.Concat(folders, p.RolesPath, []string{p.play.Dir})...)
	if builtIn := p.builtInRole(name, dir); builtIn != "" && !errors.Is(err, fs.ErrPermission) {
		return builtIn, nil
	}
	if err != nil { // only now, so that a project's own roles cost no search for Ansible
		if dir = among(p.Catalog.Collection); dir != "" {
			return dir, nil
		}
	}
	if m := qualifiedName.FindStringSubmatch(name); err != nil && m != nil && p.Catalog.Collection(m[1]+"."+m[2]) == "" {
		err = diag.Hint(err, "its collection is not installed; run \"ansible-galaxy collection install %s.%s\"", m[1], m[2])
		if context.Conditional {
			err = excused{err}
		}
	}
	return dir, err
}
