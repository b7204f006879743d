package bridge

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
)

// Site is where a name is written.
type Site struct {
	// Folders, of its roles and its playbook, are searched before those of others.
	Folders []string
	// Collections are where a short name is looked for first.
	Collections []string
	// BuiltIn, if set, ends the search at a name that runner has itself.
	BuiltIn func(name string) bool
}

// Module is a module that is not built in.
type Module struct {
	// Name is the full name after all redirects, or a library's short one.
	Name string
	// Path is its file. It is empty if the name led to a built-in module.
	Path string

	catalog *Catalog
	owner   string // the folder of the playbook or role whose library has it
	source  *source
	style   style
	// hasAction says that Ansible runs an action plugin in its place.
	hasAction bool
	docs      memo[struct{}, *Documentation]
	payloads  memo[struct{}, *payload]
}

// Unknown is the error for a name that nothing has. Near are the names that its place does have.
type Unknown struct {
	Name string
	Near []string
	// Cause says what could not be searched, if anything.
	Cause error
}

func (u *Unknown) Error() string { return fmt.Sprintf("unknown module %q", u.Name) }

var validName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)

const maxRedirects = 10

// Module finds a module as Ansible does: in the site's collections, in libraries, in ansible-core, and where that redirects to.
func (c *Catalog) Module(name string, from Site) (*Module, error) {
	if !validName.MatchString(name) {
		return nil, &Unknown{Name: name}
	}
	collection, short := splitName(name)
	if collection != "" && collection != "ansible.legacy" {
		return c.inCollection(name, name, from, maxRedirects)
	}
	var near []string
	var unsearched error
	for _, listed := range from.Collections {
		if collection != "" || listed == core || strings.Count(listed, ".") != 1 || listed == "ansible.legacy" {
			continue
		}
		m, err := c.inCollection(name, listed+"."+short, from, maxRedirects)
		unknown, notThere := errors.AsType[*Unknown](err)
		if !notThere {
			return m, err
		}
		if near = append(near, unknown.Near...); unsearched == nil {
			unsearched = unknown.Cause
		}
	}
	_, actionPath, _ := c.inLocal(action, short, from.Folders)
	dir, path, others := c.inLocal(Modules, short, from.Folders)
	if actionPath != "" {
		return nil, needsAction(name)
	} else if path != "" {
		return c.module(short, path, filepath.Dir(dir), false)
	}
	m, err := c.inCollection(name, core+"."+short, from, maxRedirects)
	if unknown, notThere := errors.AsType[*Unknown](err); notThere {
		if unknown.Near = slices.Concat(near, others, unknown.Near); unsearched != nil {
			unknown.Cause = unsearched
		}
	}
	return m, err
}

func (c *Catalog) inCollection(written, name string, from Site, redirects int) (*Module, error) {
	if from.BuiltIn != nil && from.BuiltIn(name) {
		return &Module{Name: name}, nil
	}
	collection, short := splitName(name)
	dir, err := c.pluginFolder(collection, Modules)
	if err != nil {
		return nil, &Unknown{Name: written, Cause: err}
	}
	file := strings.ReplaceAll(short, ".", "/")
	path := programIn(dir, file, c.files(dir))
	var routed, actionRoute route
	if path == "" || collection != core { // ansible-core's list is long, and only of what it no longer has
		routed, err = c.route(collection, Modules, short)
		actionRoute, _ = c.route(collection, action, short)
	}
	actions, _ := c.pluginFolder(collection, action) // the collection is there
	hasAction := routed.ActionPlugin != "" || actionRoute.Redirect != "" || exists(filepath.Join(actions, file+".py"))
	switch {
	case err != nil:
		return nil, err
	case routed.Tombstone != nil:
		return nil, diag.Hint(fmt.Errorf("the module %s has been removed from its collection", name), "%s", routed.Tombstone.Text)
	case routed.Redirect != "" && redirects == 0:
		return nil, fmt.Errorf("the module %s is redirected in a circle", written)
	case routed.Redirect != "":
		if target, _ := splitName(routed.Redirect); target == "" {
			routed.Redirect = collection + "." + routed.Redirect
		}
		m, err := c.inCollection(written, routed.Redirect, from, redirects-1)
		if unknown, notThere := errors.AsType[*Unknown](err); notThere && unknown.Cause != nil {
			return nil, fmt.Errorf("the module %q cannot run: %w", written, unknown.Cause)
		}
		return m, err
	case exists(filepath.Join(dir, file+".ps1")):
		return nil, fmt.Errorf("the module %s is for Windows, which runner does not manage", name)
	case path != "":
		return c.module(name, path, "", hasAction)
	case hasAction:
		return nil, needsAction(name)
	}
	return nil, &Unknown{Name: written, Near: append(programNames(c.files(dir)), c.routedNames(collection, Modules)...)}
}

// inLocal looks through projects' and roles' folders. It also lists the names that it passed.
func (c *Catalog) inLocal(kind Kind, name string, first []string) (dir, path string, others []string) {
	for _, dir := range c.localFolders(kind, first...) {
		files := c.files(dir)
		for _, file := range files {
			if programName(file) == name {
				return dir, programIn(dir, filepath.Join(filepath.Dir(file), name), files), nil
			}
		}
		others = append(others, programNames(files)...)
	}
	return "", "", others
}

// notPrograms are the endings of what lies beside modules.
var notPrograms = []string{".pyc", ".pyo", ".swp", ".bak", ".orig", ".rpm", ".md", ".txt", ".rst", ".yml", ".yaml", ".json", ".ps1"}

// programName is the module that a file holds, or "".
func programName(file string) string {
	name := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	if slices.Contains(notPrograms, filepath.Ext(file)) || strings.HasSuffix(file, "~") || name == "__init__" {
		return ""
	}
	return name
}

func programNames(files []string) (names []string) {
	for _, file := range files {
		if name := programName(file); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// programIn picks stem among a folder's files, with any ending; Python comes first.
func programIn(dir, stem string, files []string) string {
	if slices.Contains(files, stem+".py") {
		return filepath.Join(dir, stem+".py")
	}
	for _, file := range files {
		if strings.TrimSuffix(file, filepath.Ext(file)) == stem && programName(file) != "" {
			return filepath.Join(dir, file)
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (c *Catalog) module(name, path, owner string, hasAction bool) (*Module, error) {
	return c.modules.get(name+" "+path, func() (*Module, error) {
		source, err := c.read(path)
		if err != nil {
			return nil, err
		}
		m := &Module{Name: name, Path: path, catalog: c, owner: owner, source: source, style: styleOf(source.data), hasAction: hasAction}
		if err := m.checkRunnable(); err != nil {
			return nil, fmt.Errorf("the module %s cannot run: %w", diag.ShortPath(path), err)
		}
		return m, nil
	})
}
