package playbook

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
	"example.com/runner/runner/internal/bridge"
)

// maxNesting bounds imports, includes and roles inside one another.
const maxNesting = 100

// Module is what the loader needs to know of one.
type Module struct {
	Name string
	Args *args.Schema
}

// Loader reads playbooks, and at run time what they include. It parses a file again only if it has changed.
type Loader struct {
	// Modules are keyed by name and by alias, without the "ansible.builtin." prefix.
	Modules map[string]Module
	// Lookups are the names that may follow "with_".
	Lookups []string
	// Catalog finds the modules and plugins that are not built in.
	Catalog *bridge.Catalog
	// Lack, if set, is told what a task behind a condition lacks, and Note which tasks go through the bridge.
	Lack func(problem error)
	Note func(pos diag.Pos, text string)
	// StaticEnv evaluates what must be known before there is a host, such as an import's file.
	StaticEnv func(play *Play, context *Context) template.Env
	yamlfile.Reader
	// RolesPath is searched after the playbook's own folders.
	RolesPath []string
	// BuiltInRoles, if set, has a folder for each role that is used when the project has none of that name.
	BuiltInRoles fs.FS
	// Root has the keywords that every play starts with.
	Root Context
	// ExplicitGathering gathers facts only for the plays that ask for it.
	ExplicitGathering bool
	// PrivateRoleVars keeps a role's defaults and vars from the play, unless it is called with "public".
	PrivateRoleVars bool

	files sync.Map // path to *document
	ahead sync.Map // the same, for files that nothing has asked for yet
}

// remembered calls find once for a key, unless it finds a mistake.
func remembered[V any](p *parser, key [4]string, find func() V) V {
	if known, ok := p.found[key]; ok {
		return known.(V)
	}
	before := len(p.problems)
	found := find()
	if len(p.problems) == before {
		if p.found == nil {
			p.found = map[[4]string]any{}
		}
		p.found[key] = found
	}
	return found
}

// parser is one piece of loading. It goes on after a mistake, to report all of them.
type parser struct {
	*Loader
	play      *Play
	additions *Additions
	problems  []error
	tooDeep   bool // stops all further nesting, which could otherwise branch for ever
	entries   int  // plays, roles, blocks and tasks so far

	// What it has learnt of files and of roles' folders, which a playbook asks about again and again.
	read  map[string]*yamlfile.Node
	found map[[4]string]any
}

func (p *parser) fail(pos diag.Pos, err error) {
	for _, problem := range diag.Split(err) {
		if supplied, problem := p.Supplied(problem); !supplied {
			p.problems = append(p.problems, diag.At(pos, problem))
		}
	}
}

func (p *parser) failf(pos diag.Pos, format string, args ...any) {
	p.fail(pos, fmt.Errorf(format, args...))
}

func (p *parser) err() error { return errors.Join(p.problems...) }

// DisplayPath is path as the user would type it.
func DisplayPath(path string) string { return diag.ShortPath(path) }

// list reads a node that must be a list or empty.
func (p *parser) list(node *yamlfile.Node, of string) []*yamlfile.Node {
	if node.Null() {
		return nil
	}
	if node.Kind != yamlfile.List {
		p.fail(node.Pos, diag.Hint(fmt.Errorf("expected a list of %s, found %s", of, node.Describe()),
			"start each entry with \"- \""))
	}
	return node.Items
}

func (p *parser) isMapping(node *yamlfile.Node, what string) bool {
	if node.Kind != yamlfile.Map {
		p.fail(node.Pos, diag.Hint(fmt.Errorf("expected %s, found %s", what, node.Describe()),
			"write it as \"key: value\" lines, with a space after each colon"))
	}
	return node.Kind == yamlfile.Map
}

// oneOrMany reads a node that is a list or a single entry.
func oneOrMany(node *yamlfile.Node) []*yamlfile.Node {
	switch {
	case node.Null():
		return nil
	case node.Kind == yamlfile.List:
		return node.Items
	}
	return []*yamlfile.Node{node}
}

// static evaluates a node into a pointer, with the variables that need no host.
func (p *parser) static(node *yamlfile.Node, context *Context, into any) bool {
	var env template.Env
	if !value.Literal(node.Value()) { // making one merges the variables of every role
		env = p.StaticEnv(p.play, context)
	}
	v, err := env.Eval(node.Value())
	if err == nil {
		err = args.Into(v, into)
	}
	p.fail(node.Pos, staticHint(err))
	return err == nil
}

func staticHint(err error) error {
	if template.IsUndefined(err) {
		return diag.Hint(err, "this is read before any host is, so it cannot use inventory variables or facts; "+
			"include_tasks and include_role can")
	}
	return err
}

// Find returns the first of the folders that has name. A miss is an fs.ErrNotExist.
func Find(name string, folders ...string) (string, error) {
	if name = ExpandHome(name); filepath.IsAbs(name) {
		folders = []string{""}
	}
	var tried, siblings []string
	for _, folder := range folders {
		path := filepath.Join(folder, name)
		if _, err := os.Stat(path); err == nil {
			return path, nil
		} else if errors.Is(err, fs.ErrPermission) {
			return "", err
		}
		if shown := DisplayPath(filepath.Dir(path)); !slices.Contains(tried, shown) {
			tried = append(tried, shown)
		}
	}
	for _, folder := range tried {
		entries, _ := os.ReadDir(folder) // only for a suggestion
		for _, entry := range entries {
			siblings = append(siblings, entry.Name())
		}
	}
	err := notFound(fmt.Sprintf("cannot find %q", name))
	if nearest := diag.Nearest(filepath.Base(name), siblings); nearest != "" {
		return "", diag.Hint(err, "did you mean %q?", nearest)
	}
	return "", diag.Hint(err, "looked in %s", strings.Join(tried, ", "))
}

type notFound string

func (e notFound) Error() string        { return string(e) }
func (e notFound) Is(target error) bool { return target == fs.ErrNotExist }

// ExpandHome replaces a leading "~/" by the operator's home folder.
func ExpandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	return path
}

// SearchPath lists where a task looks for a file: its roles, its own folder and the playbook's,
// each first under folder.
func (c *Context) SearchPath(play *Play, folder string) []string {
	var bases, path []string
	for role := c.Role; role != nil; role = role.Parent {
		bases = append(bases, role.Dir)
	}
	for _, file := range slices.Backward(c.Files) {
		bases = append(bases, filepath.Dir(file))
	}
	for _, base := range append(bases, play.Dir) {
		path = append(path, filepath.Join(base, folder), base)
	}
	return path
}

// SearchBases is ansible_search_path: the folders of the task's roles, of its file and of the playbook.
func (c *Context) SearchBases(play *Play) (bases []string) {
	for role := c.Role; role != nil; role = role.Parent {
		bases = append(bases, role.Dir)
	}
	if len(c.Files) > 0 {
		bases = append(bases, filepath.Dir(c.Files[len(c.Files)-1]))
	}
	return slices.Compact(append(bases, play.Dir))
}

// with returns a copy of list with more in it, so that siblings never share an array.
func with[T any](list []T, more ...T) []T { return slices.Concat(list, more) }
