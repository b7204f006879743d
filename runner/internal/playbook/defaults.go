package playbook

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
	"example.com/runner/runner/internal/bridge"
)

// actionGroups are the groups whose modules runner has.
var actionGroups = map[string][]string{
	"group/k8s":                  {"k8s", "k8s_info", "k8s_scale", "k8s_drain"},
	"group/kubernetes.core.k8s":  {"k8s", "k8s_info", "k8s_scale", "k8s_drain"},
	"group/kubernetes.core.helm": {"helm", "helm_info", "helm_repository"},
}

// moduleDefaults replaces, module by module, the defaults from further out.
func (p *parser) moduleDefaults(c *Context) func(*yamlfile.Node) {
	return func(node *yamlfile.Node) {
		defaults := map[string]Setting{}
		maps.Copy(defaults, c.ModuleDefaults)
		for _, entry := range oneOrMany(node) {
			if !p.isMapping(entry, "modules and their arguments") {
				continue
			}
			for _, pair := range entry.Pairs {
				var given *Setting
				if setting[*value.Dict](p, &given)(pair.Value); given == nil {
					given = &Setting{Value: &value.Dict{}}
				}
				defaults[p.defaultsKey(c, pair)] = *given
			}
		}
		c.ModuleDefaults = defaults
	}
}

func (p *parser) defaultsKey(c *Context, pair yamlfile.Pair) string {
	name := shortName(pair.Name())
	module, builtIn := p.module(name)
	if group, isGroup := strings.CutPrefix(name, "group/"); isGroup {
		if actionGroups[name] == nil && !p.Catalog.HasGroup(group) {
			p.Warn(fmt.Sprintf("%s: runner has no %s, so its defaults have no effect", pair.Key.Pos, name))
		}
		return name
	}
	if builtIn && module.Name == name || name == "gather_facts" {
		p.checkDefaults(c, module, pair)
	}
	if builtIn {
		return module.Name
	}
	found, err := p.Catalog.Module(pair.Name(), p.site(c, true))
	if err != nil {
		// A task that uses a module which is lacking says so itself.
		if err = p.unknownModule(pair.Name(), err); !errors.As(err, new(lack)) {
			p.fail(pair.Key.Pos, err)
		} else if !slices.Contains(otherManagers, name) {
			p.Warn(fmt.Sprintf("%s: %v, so its defaults have no effect", pair.Key.Pos, err))
		}
		return name
	}
	if module, builtIn = p.module(found.Name); found.Path == "" && builtIn {
		return module.Name
	}
	return found.Name
}

// otherManagers get defaults in roles that serve many systems through package and service.
var otherManagers = []string{"apk", "homebrew", "openbsd_pkg", "pkgng", "portage", "sysvinit", "zypper"}

// checkDefaults refuses a misspelt argument. Any other that the module lacks only matters to a task that runs.
func (p *parser) checkDefaults(c *Context, module Module, pair yamlfile.Pair) {
	for _, argument := range pair.Value.Pairs {
		name := argument.Name()
		err := module.Args.CheckName(name)
		if err == nil {
			continue
		}
		probe := &Task{Context: *c, Module: module.Name, Args: Args{Schema: module.Args}, Call: &Call{name: pair.Name()}}
		if found, _ := p.counterpart(probe, value.NewDict(name, argument.Value.Value()), template.Env{}); found != nil {
			continue
		}
		if err = diag.At(argument.Key.Pos, about(module.Name, err)); diag.Typo(name, argumentNames(module.Args)) != "" {
			p.fail(argument.Key.Pos, err)
		} else if p.Lack != nil {
			p.Lack(excused{err})
		}
	}
}

// defaultsOf lists the defaults of a bridged module, the weakest first.
func (c *Context) defaultsOf(module *bridge.Module) (all []Setting) {
	for _, name := range append(module.Groups(), module.Name) {
		if given, set := c.ModuleDefaults[name]; set {
			all = append(all, given)
		}
	}
	return all
}

// defaultsFor lists the defaults of a module, the weakest first.
func (c *Context) defaultsFor(module string) (all []Setting) {
	for _, name := range append(slices.Sorted(maps.Keys(actionGroups)), module) {
		if given, set := c.ModuleDefaults[name]; set && (name == module || slices.Contains(actionGroups[name], module)) {
			all = append(all, given)
		}
	}
	return all
}

// managerFacts name the module that package and service stand for on a host.
var managerFacts = map[string]string{"package": "pkg_mgr", "service": "service_mgr"}

// Arguments evaluates the task's arguments over its module's defaults.
func (t *Task) Arguments(env template.Env) (*value.Dict, error) {
	arguments, fact := t.Args, managerFacts[t.Module]
	if fact == "" || !slices.ContainsFunc([]string{"apt", "dnf", "pacman", "systemd"}, func(name string) bool {
		return t.ModuleDefaults[name].Value != nil && (name == "systemd") == (t.Module == "service")
	}) {
		return arguments.Eval(env)
	}
	manager, err := env.Expression("ansible_facts."+fact, t.Pos)
	if err != nil {
		return nil, diag.Hint(fmt.Errorf("module_defaults depend on the fact %s, which is not known", fact), "gather facts first")
	}
	name := strings.NewReplacer("yum", "dnf", "dnf5", "dnf").Replace(value.Text(manager))
	arguments.Defaults = with(arguments.Defaults, t.defaultsFor(name)...)
	return arguments.Eval(env)
}

// addDefaults fills in what the task does not name. An argument that it omits stays out.
func (a Args) addDefaults(env template.Env, given *value.Dict, named []string) error {
	for _, defaults := range slices.Backward(a.Defaults) {
		v, err := env.Eval(defaults.Value)
		d, ok := v.(*value.Dict)
		if err == nil && !ok {
			err = fmt.Errorf("expected a mapping of arguments, found %s", value.TypeName(v))
		}
		if err != nil {
			return diag.At(defaults.Pos, err)
		}
		for _, name := range d.Keys() {
			field := a.Schema.Field(name)
			if slices.ContainsFunc(named, func(other string) bool { return other == name || field != nil && a.Schema.Field(other) == field }) {
				continue
			}
			if field != nil && field.Lazy && (field.Name == "that" || field.Name == "var") {
				return diag.Errorf(defaults.Pos, "%q must be written out in the task", name)
			}
			v, _ := d.Get(name)
			given.Set(name, v)
			named = append(named, name)
		}
	}
	return nil
}
