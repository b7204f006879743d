package playbook

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
)

// RoleTarget is the arguments of import_role and include_role.
type RoleTarget struct {
	Name            string  `yaml:"name" aliases:"role" required:"true" doc:"The role."`
	TasksFrom       string  `yaml:"tasks_from" doc:"The file in tasks/ to run instead of main."`
	VarsFrom        string  `yaml:"vars_from" doc:"The file in vars/ to read instead of main."`
	DefaultsFrom    string  `yaml:"defaults_from" doc:"The file in defaults/ to read instead of main."`
	HandlersFrom    string  `yaml:"handlers_from" doc:"The file in handlers/ to read instead of main."`
	Public          bool    `yaml:"public" doc:"The play sees the role's defaults and vars. For import_role that is the default, unless private_role_vars is set."`
	AllowDuplicates bool    `yaml:"allow_duplicates" default:"true" doc:"Run it even if it has run in this play."`
	SkipValidation  skipped `yaml:"rolespec_validate" doc:"Check the role's argument_specs; true unless it says otherwise."`
}

// skipped is a flag that is read as its opposite, so that its zero value is the default.
type skipped bool

// DecodeArg reads true or false.
func (s *skipped) DecodeArg(v any) error {
	on, err := value.Bool(v)
	*s = skipped(!on)
	return err
}

type roleUse struct {
	RoleTarget
	pos          diag.Pos
	public       bool
	params       *value.Dict
	isDependency bool
	// included is true for import_role and include_role.
	included bool
	// settings is the text of the parameters, vars, tags and conditions that this use gives.
	settings string
}

// key is the same for uses that are duplicates. Other keywords, such as become, make no difference.
func (u roleUse) key(dir string) string {
	written := ""
	if strings.Contains(u.Name, "/") {
		written = u.Name
	}
	return fmt.Sprintf("%q %t %s", []string{dir, written, u.TasksFrom, u.VarsFrom, u.DefaultsFrom, u.HandlersFrom}, u.included, u.settings)
}

// sortedText is the same for mappings that differ only in their order.
func sortedText(mappings ...*value.Dict) string {
	var entries []string
	for _, mapping := range mappings {
		for name, v := range mapping.All() {
			entries = append(entries, value.Text(name)+"="+value.Repr(v))
		}
	}
	slices.Sort(entries)
	return "{" + strings.Join(entries, " ") + "}"
}

// roleEntry reads an entry of a play's roles or of a role's dependencies.
func (p *parser) roleEntry(node *yamlfile.Node, context Context, isDependency bool) []*Task {
	use, name, outer := roleUse{pos: node.Pos, public: !isDependency && !p.PrivateRoleVars, isDependency: isDependency}, node, context
	if node.Kind == yamlfile.Map {
		if name = node.Get("role"); name == nil {
			name = node.Get("name")
		}
		named := func(*yamlfile.Node) {}
		k := p.belowPlay(&context).and(keywords{{"role", named}, {"name", named}})
		params := &value.Dict{}
		for _, pair := range k.read(node) {
			if unsupported[pair.Name()] != "" {
				p.unknownKeyword(pair, "a role", nil)
			}
			params.Set(pair.Name(), pair.Value.Value())
		}
		context.Params, use.params = with(context.Params, params), params
	}
	use.settings = fmt.Sprint(sortedText(use.params), sortedText(context.Vars[len(outer.Vars):]...), context.Tags[len(outer.Tags):])
	for _, condition := range context.When[len(outer.When):] {
		use.settings += " when " + value.Repr(condition.Value)
	}
	if name.Null() {
		p.fail(node.Pos, diag.Hint(errors.New("the entry names no role"), "add \"role: NAME\""))
		return nil
	}
	if !p.static(name, &context, &use.Name) {
		return nil
	}
	return p.role(use, context)
}

// role returns the role's dependencies, then its tasks, each as a block.
func (p *parser) role(use roleUse, context Context) []*Task {
	if !p.admit(1, use.pos) {
		return nil
	}
	dir, err := p.findRole(use.Name, context)
	if err != nil {
		p.fail(use.pos, fmt.Errorf("role: %w", err))
		return nil
	}
	if depth(context.Role) > maxNesting {
		p.tooDeep = true
		p.fail(use.pos, diag.Hint(fmt.Errorf("the role %s is nested more than %d deep", use.Name, maxNesting),
			"look for a role that depends on itself"))
	}
	if p.tooDeep {
		return nil
	}
	role := &Role{Name: filepath.Base(dir), Dir: dir, Parent: context.Role, Collection: collectionOf(dir), IsDependency: use.isDependency,
		Defaults: &value.Dict{}, Vars: &value.Dict{}}
	defaults, vars := p.roleVars(use, dir, "defaults", use.DefaultsFrom), p.roleVars(use, dir, "vars", use.VarsFrom)
	own := &Role{Defaults: defaults, Vars: vars}
	role.absorb(context.Role)
	role.absorb(own)
	context.Role = role

	p.additions.Used = append(p.additions.Used, role)
	meta := p.roleMeta(use, &context)
	for _, dependency := range meta.dependencies {
		role.absorb(dependency.Role)
	}
	role.absorb(own)
	if use.public {
		p.additions.Roles = append(p.additions.Roles, role)
		p.additions.RoleDefaults.Update(role.Defaults)
		p.additions.RoleVars.Update(role.Vars)
	}

	if path := p.roleFile(use, dir, "handlers", use.HandlersFrom); path != "" {
		document, err := p.Read(path)
		p.fail(use.pos, err)
		handlerContext := context
		handlerContext.Files = with(context.Files, path)
		if p.admit(entries(document), use.pos) {
			p.handlers(document, handlerContext)
		}
	}
	block := &Block{RoleKey: use.key(dir), Once: !use.AllowDuplicates && (use.included || !meta.allowDuplicates)}
	if path := p.roleFile(use, dir, "tasks", use.TasksFrom); path != "" {
		block.Body = p.taskFile(path, context, use.pos)
	}
	block.Body = append(p.validation(use, context, meta.specs), block.Body...)
	return append(meta.dependencies, &Task{Context: context, Pos: use.pos, Block: block})
}

func (r *Role) absorb(other *Role) {
	if other != nil {
		r.Defaults.Update(other.Defaults)
		r.Vars.Update(other.Vars)
	}
}

func depth(role *Role) int {
	if role == nil {
		return 0
	}
	return 1 + depth(role.Parent)
}

type roleMeta struct {
	dependencies    []*Task
	allowDuplicates bool
	specs           *yamlfile.Node
}

func (p *parser) roleMeta(use roleUse, context *Context) (meta roleMeta) {
	path := p.roleFile(use, context.Role.Dir, "meta", "")
	if path == "" {
		return meta
	}
	document, err := p.Read(path)
	if p.fail(use.pos, err); document.Null() || !p.isMapping(document, "a role's metadata") {
		return meta
	}
	context.Collections = with(names(document.Get("collections")), context.Collections...)
	description := func(*yamlfile.Node) {}
	p.readAll(keywords{
		{"galaxy_info", description}, {"collections", description},
		{"argument_specs", func(node *yamlfile.Node) { meta.specs = node }},
		{"allow_duplicates", func(node *yamlfile.Node) { p.static(node, context, &meta.allowDuplicates) }},
		{"dependencies", func(node *yamlfile.Node) {
			for _, entry := range p.list(node, "roles") {
				meta.dependencies = append(meta.dependencies, p.roleEntry(entry, *context, true)...)
			}
		}},
	}, document, "a role's metadata")
	return meta
}

// VarsExtensions are the endings of a file of variables or tasks, in the order they are tried.
var VarsExtensions = []string{".yml", ".yaml", ".json", ""}

// findWithExtension gives "" if there is no such file.
func (l *Loader) findWithExtension(base string) (string, error) {
	for _, extension := range VarsExtensions {
		if _, err := l.stat(base + extension); err == nil {
			return base + extension, nil
		} else if errors.Is(err, fs.ErrPermission) {
			return "", err
		}
	}
	return "", nil
}

// roleFile finds folder/name with any extension. Only main, the default, may be absent.
func (p *parser) roleFile(use roleUse, dir, folder, name string) string {
	return remembered(p, [4]string{"file", dir, folder, name}, func() string { return p.findRoleFile(use, dir, folder, name) })
}

func (p *parser) findRoleFile(use roleUse, dir, folder, name string) string {
	base := name
	if name == "" {
		base = "main"
		if _, err := p.stat(filepath.Join(dir, folder)); errors.Is(err, fs.ErrNotExist) {
			return ""
		}
	}
	inside := filepath.Join(dir, folder)
	if !filepath.IsAbs(base) {
		base = filepath.Join(inside, base)
	}
	if !strings.HasPrefix(filepath.Clean(base), inside+string(filepath.Separator)) {
		p.fail(use.pos, diag.Hint(fmt.Errorf("role %s: %s_from: %q is outside %s", use.Name, folder, name, DisplayPath(inside)),
			"name a file in that folder; include_tasks and include_vars read files from anywhere"))
		return ""
	}
	if path, err := p.findWithExtension(base); path != "" || err != nil {
		p.fail(use.pos, err)
		return path
	}
	if name != "" {
		if filepath.Ext(name) == "" {
			name += ".yaml"
		}
		_, err := Find(name, inside)
		p.fail(use.pos, fmt.Errorf("role %s: %w", use.Name, err))
	}
	return ""
}

// roleVars reads a file of variables, or every file in a folder of that name.
func (p *parser) roleVars(use roleUse, dir, folder, name string) *value.Dict {
	return remembered(p, [4]string{"vars", dir, folder, name}, func() *value.Dict { return p.readRoleVars(use, dir, folder, name) })
}

func (p *parser) readRoleVars(use roleUse, dir, folder, name string) *value.Dict {
	vars := &value.Dict{}
	root := p.roleFile(use, dir, folder, name)
	if root == "" {
		return vars
	}
	read := func(path string) error {
		document, err := p.Read(path)
		if err == nil {
			vars.Update(p.vars(document))
		}
		return err
	}
	if info, err := p.stat(root); err == nil && !info.IsDir() {
		p.fail(use.pos, read(root))
		return vars
	}
	p.fail(use.pos, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !slices.Contains(VarsExtensions, filepath.Ext(path)) || strings.HasPrefix(entry.Name(), ".") {
			return err
		}
		return read(path)
	}))
	return vars
}
