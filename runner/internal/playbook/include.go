package playbook

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
)

// The directives that the engine carries out at run time.
const (
	IncludeTasks = "include_tasks"
	IncludeRole  = "include_role"
	Meta         = "meta"
)

// directives look like modules in a playbook, but steer the run.
var directives = map[string]reflect.Type{
	"import_tasks": reflect.TypeFor[importTasksArgs](),
	"import_role":  reflect.TypeFor[RoleTarget](),
	IncludeTasks:   reflect.TypeFor[includeTasksArgs](),
	IncludeRole:    reflect.TypeFor[includeRoleArgs](),
	Meta:           reflect.TypeFor[MetaArgs](),
}

// MetaArgs is the argument of meta.
type MetaArgs struct {
	Action string `yaml:"action" freeform:"word" required:"true" doc:"What to do." choices:"flush_handlers,end_play,end_batch,end_host,end_role,noop,clear_facts,clear_host_errors,reset_connection"`
}

type importTasksArgs struct {
	File string `yaml:"file" freeform:"word" required:"true" doc:"A file of tasks."`
}

type includeTasksArgs struct {
	importTasksArgs
	Apply any `yaml:"apply" lazy:"true" doc:"Keywords for the included tasks."`
}

type includeRoleArgs struct {
	RoleTarget
	Apply any `yaml:"apply" lazy:"true" doc:"Keywords for the included tasks."`
}

// Target is what an include names once its templates are evaluated. It is comparable.
type Target struct {
	File string
	Role RoleTarget
	tags string // with commas between them
	// settings tell this use of a role from others: its vars, and its item if duplicates are refused.
	settings string
}

// ownKeywords apply to an include itself; any other would look as if it applied to the tasks inside.
var ownKeywords = []string{"name", "args", "when", "tags", "vars", "loop", "loop_control", "register",
	"run_once", "ignore_errors", "no_log", "timeout", "listen", "collections", "action"}

func (p *parser) prepareInclude(task *Task, node *yamlfile.Node, call yamlfile.Pair, outer Context) {
	inner := outer
	inner.Params = with(inner.Params, task.Vars[len(outer.Vars):]...)
	inner.NoLog = task.NoLog
	common := p.belowPlay(&inner)
	for _, pair := range node.Pairs {
		name := pair.Name()
		if slices.Contains(ownKeywords, name) || strings.HasPrefix(name, "with_") || pair.Key == call.Key {
			continue
		}
		err := fmt.Errorf("%q does not apply to %s", name, task.Module)
		if common.reader(name) != nil {
			p.fail(pair.Key.Pos, diag.Hint(err, "put it under the argument \"apply\", or on a block around the include"))
		} else if slices.Contains([]string{"until", "retries", "delay", "changed_when", "failed_when", "async", "poll"}, name) {
			p.fail(pair.Key.Pos, diag.Hint(err, "put it on the included tasks"))
		}
	}
	staticTags := common.reader("tags")
	common = append(common, keyword{"tags", func(node *yamlfile.Node) {
		if value.Literal(node.Value()) {
			staticTags(node)
		} else {
			setting[[]string](p, &task.appliedTags)(node)
		}
	}})
	for _, apply := range []*yamlfile.Node{node.Get("args").Get("apply"), call.Value.Get("apply")} {
		if apply != nil && p.isMapping(apply, "keywords") {
			p.readAll(common, apply, "apply")
		}
	}
	task.Include, task.ownVars = &inner, task.Vars[len(outer.Vars):]
}

func (p *parser) expandImport(task *Task, node *yamlfile.Node) *Task {
	if task.Loop != nil || task.Register != "" || task.Until != nil || task.ChangedWhen != nil || task.FailedWhen != nil {
		p.fail(node.Pos, diag.Hint(fmt.Errorf("%s cannot loop and has no result", task.Module),
			"use %s", strings.Replace(task.Module, "import", "include", 1)))
	}
	if node.Get("vars") != nil {
		task.ownVars = task.Vars[len(task.Vars)-1:]
	}
	target, err := task.Target(p.StaticEnv(p.play, &task.Context))
	if err != nil {
		// A mistake in literal arguments is reported already.
		if !slices.ContainsFunc(p.problems, func(known error) bool { return strings.HasSuffix(known.Error(), err.Error()) }) {
			p.fail(node.Pos, staticHint(err))
		}
		return nil
	}
	if _, given := task.Args.Named.Get("public"); !given && !p.PrivateRoleVars {
		target.Role.Public = true
	}
	body := p.expand(target, task.Context, node.Pos)
	if len(task.Listen) > 0 {
		Walk(body, func(inner *Task) { inner.Listen = with(inner.Listen, task.Listen...) })
	}
	return &Task{Context: task.Context, Pos: node.Pos, Block: &Block{Body: body}}
}

// Target evaluates what an include or import names.
func (t *Task) Target(env template.Env) (Target, error) {
	target, err := t.fileOrRole(env)
	if target.Role.Name != "" {
		target.settings = sortedText(t.ownVars...)
		if t.Loop != nil && !target.Role.AllowDuplicates {
			item, _ := env.Expression(t.Loop.Var, t.Pos) // before the run there may be none
			target.settings += value.Repr(item)
		}
	}
	if err != nil || t.appliedTags == nil {
		return target, err
	}
	var tags []string
	v, err := env.Eval(t.appliedTags.Value)
	if err == nil {
		err = args.Into(v, &tags)
	}
	target.tags = strings.Join(tags, ",")
	return target, diag.At(t.appliedTags.Pos, err)
}

func (t *Task) fileOrRole(env template.Env) (Target, error) {
	switch t.Module {
	case IncludeTasks:
		a, err := Into[includeTasksArgs](t.Args, env)
		return Target{File: a.File}, err
	case IncludeRole:
		a, err := Into[includeRoleArgs](t.Args, env)
		return Target{Role: a.RoleTarget}, err
	case "import_role":
		a, err := Into[RoleTarget](t.Args, env)
		return Target{Role: a}, err
	}
	a, err := Into[importTasksArgs](t.Args, env)
	return Target{File: a.File}, err
}

// Include loads what an include task names.
func (l *Loader) Include(play *Play, task *Task, target Target) ([]*Task, Additions, error) {
	p := &parser{Loader: l, play: play, additions: &Additions{}}
	context := *task.Include
	context.Tags = with(context.Tags, strings.FieldsFunc(target.tags, func(c rune) bool { return c == ',' })...)
	tasks := p.expand(target, context, task.Pos)
	return tasks, *p.additions, p.err()
}

func (p *parser) expand(target Target, context Context, from diag.Pos) []*Task {
	if target.Role.Name != "" {
		return p.role(roleUse{RoleTarget: target.Role, pos: from, public: target.Role.Public, included: true, settings: target.settings}, context)
	}
	if p.tooDeep {
		return nil
	}
	path, err := p.findTasks(target.File, &context)
	if err != nil {
		p.fail(from, err)
		return nil
	}
	return p.taskFile(path, context, from)
}

func (p *parser) findTasks(name string, context *Context) (string, error) {
	var beside []string
	if len(context.Files) > 0 {
		beside = []string{filepath.Dir(context.Files[len(context.Files)-1])}
		if path := filepath.Join(beside[0], name); filepath.IsLocal(ExpandHome(name)) {
			if _, builtIn := p.builtIn(path); builtIn || p.read[path] != nil {
				return path, nil
			}
		}
	}
	return Find(name, append(beside, context.SearchPath(p.play, "tasks")...)...)
}

func (p *parser) taskFile(path string, context Context, from diag.Pos) []*Task {
	if len(context.Files) > maxNesting {
		p.tooDeep = true
		p.fail(from, diag.Hint(fmt.Errorf("%s is nested more than %d files deep", DisplayPath(path), maxNesting),
			"look for a file or role that includes itself"))
	}
	if p.tooDeep {
		return nil
	}
	document, err := p.Read(path)
	if p.fail(from, err); !p.admit(entries(document), from) {
		return nil
	}
	context.Files = with(context.Files, path)
	return p.tasks(document, context)
}
