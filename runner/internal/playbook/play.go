package playbook

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
)

// Load reads a playbook. It returns what it could read even with an error.
func (l *Loader) Load(path string) ([]*Play, error) {
	found, err := l.findPlaybook(path, ".")
	if err == nil {
		found, err = filepath.Abs(found)
	}
	if err != nil {
		return nil, fmt.Errorf("playbook: %w", err)
	}
	p := &parser{Loader: l}
	plays := p.playbook(found, l.Root, diag.Pos{})
	return plays, p.err()
}

func (p *parser) playbook(path string, outer Context, from diag.Pos) []*Play {
	if slices.Contains(outer.Files, path) || len(outer.Files) > maxNesting {
		p.failf(from, "%s imports itself", DisplayPath(path))
		return nil
	}
	outer.Files = with(outer.Files, path)
	document, err := p.Read(path)
	if err != nil {
		p.fail(from, err)
		return nil
	}
	if !p.admit(entries(document), from) {
		return nil
	}
	if document.Null() {
		p.fail(document.Pos, diag.Hint(errors.New("the playbook is empty"), "a play starts with \"- hosts: all\""))
	}
	var plays []*Play
	for _, node := range p.list(document, "plays") {
		p.play = &Play{Context: outer, Pos: node.Pos, Dir: filepath.Dir(path)}
		p.additions = &p.play.Additions
		switch {
		case !p.isMapping(node, "a play"):
		case node.Get("import_playbook") != nil || node.Get("ansible.builtin.import_playbook") != nil:
			plays = append(plays, p.importPlaybook(node, outer)...)
		default:
			plays = append(plays, p.readPlay(node))
		}
	}
	return plays
}

func (p *parser) importPlaybook(node *yamlfile.Node, context Context) []*Play {
	var target *yamlfile.Node
	file := func(node *yamlfile.Node) { target = node }
	common := p.belowPlay(&context)
	p.readAll(keywords{
		{"import_playbook", file}, {"ansible.builtin.import_playbook", file}, {"name", func(*yamlfile.Node) {}},
		{"vars", common.reader("vars")}, {"tags", common.reader("tags")}, {"when", common.reader("when")},
	}, node, "import_playbook")
	var name string
	if !p.static(target, &context, &name) {
		return nil
	}
	path, err := p.findPlaybook(name, p.play.Dir)
	if err != nil {
		p.fail(target.Pos, err)
		return nil
	}
	return p.playbook(path, context, target.Pos)
}

func (p *parser) readPlay(node *yamlfile.Node) *Play {
	play := p.play
	play.Files = play.Files[len(play.Files)-1:]
	// Variables first: tags and imports may use them, wherever they stand.
	play.PlayVars, play.staticVars = &value.Dict{}, &value.Dict{}
	if vars := node.Get("vars"); vars != nil {
		play.PlayVars.Update(p.vars(vars))
	}
	for _, imported := range play.Vars {
		play.PlayVars.Update(imported)
	}
	play.Vars = nil
	p.varsFiles(node.Get("vars_files"))

	var hosts, subset, gatherTimeout, factPath *Setting
	later := func(*yamlfile.Node) {}
	k := p.inherited(&play.Context).and(keywords{
		{"vars", later}, {"vars_files", later},
		{"pre_tasks", later}, {"roles", later}, {"tasks", later}, {"post_tasks", later}, {"handlers", later},
		{"name", func(node *yamlfile.Node) { play.Name = node.Value() }},
		{"hosts", setting[[]string](p, &hosts)},
		{"user", setting[string](p, &play.RemoteUser)},
		{"gather_facts", setting[bool](p, &play.GatherFacts)},
		{"gather_subset", setting[[]string](p, &subset)},
		{"gather_timeout", setting[int](p, &gatherTimeout)},
		{"fact_path", setting[string](p, &factPath)},
		{"serial", setting[Serial](p, &play.Serial)},
		{"max_fail_percentage", setting[float64](p, &play.MaxFailPercentage)},
		{"order", setting[Order](p, &play.Order)},
		{"force_handlers", setting[bool](p, &play.ForceHandlers)},
		{"pending_handlers", setting[bool](p, &play.PendingHandlers)},
		{"quiet", setting[bool](p, &play.Quiet)},
		{"strategy", setting[Strategy](p, &play.Strategy)},
		{"vars_prompt", p.prompts},
	})
	others := k.read(node)
	for _, pair := range others {
		if _, isModule := p.Modules[shortName(pair.Name())]; isModule && diag.Nearest(pair.Name(), k.names()) == "" {
			p.fail(pair.Key.Pos, diag.Hint(fmt.Errorf("%q is a module, not a keyword of a play", pair.Name()),
				"put tasks in a list under \"tasks:\" of a play that has \"hosts:\""))
		} else {
			p.unknownKeyword(pair, "a play", k.names())
		}
	}
	if hosts != nil {
		play.Hosts = *hosts
	} else if len(others) == 0 {
		p.fail(node.Pos, diag.Hint(errors.New("the play names no hosts"), "add \"hosts: all\", or a group"))
	}
	play.Gather = p.gatherTask(subset, gatherTimeout, factPath)

	var roles []*Task
	for _, entry := range p.list(node.Get("roles"), "roles") {
		roles = append(roles, p.roleEntry(entry, play.Context, false)...)
	}
	play.Sections = [3][]*Task{
		p.tasks(node.Get("pre_tasks"), play.Context),
		append(roles, p.tasks(node.Get("tasks"), play.Context)...),
		p.tasks(node.Get("post_tasks"), play.Context),
	}
	p.handlers(node.Get("handlers"), play.Context)
	return play
}

// StaticVars are the variables of those vars_files whose names need no host.
func (p *Play) StaticVars() *value.Dict { return p.staticVars }

// RereadVarsFiles brings StaticVars up to date as the play starts: an earlier play may have written them.
func (l *Loader) RereadVarsFiles(play *Play) error {
	play.staticVars = &value.Dict{}
	for _, entry := range play.VarsFiles {
		vars, err := l.VarsFile(play, entry, l.StaticEnv(play, &play.Context))
		if err != nil && value.Literal(entry.Value) {
			return err
		}
		play.staticVars.Update(vars)
	}
	return nil
}

func (p *parser) varsFiles(node *yamlfile.Node) {
	for _, item := range oneOrMany(node) {
		entry := Setting{item.Value(), item.Pos}
		p.play.VarsFiles = append(p.play.VarsFiles, entry)
		vars, err := p.VarsFile(p.play, entry, p.StaticEnv(p.play, &p.play.Context))
		if value.Literal(entry.Value) {
			p.fail(item.Pos, err)
		}
		p.play.staticVars.Update(vars)
	}
}

// VarsFile reads one entry of a play's vars_files.
func (l *Loader) VarsFile(play *Play, entry Setting, env template.Env) (*value.Dict, error) {
	v, err := env.Eval(entry.Value)
	var names []any
	if err == nil {
		err = args.Into(v, &names)
	}
	for _, name := range names {
		var path string
		if path, err = Find(value.Text(name), filepath.Join(play.Dir, "vars"), play.Dir); err == nil {
			return l.ReadVars(path)
		}
	}
	return nil, diag.At(entry.Pos, err)
}

func (p *parser) gatherTask(subset, timeout, factPath *Setting) *Task {
	play := p.play
	if play.GatherFacts == nil && p.ExplicitGathering {
		return nil
	}
	if play.GatherFacts != nil {
		if gather, err := value.Bool(play.GatherFacts.Value); err == nil && !gather {
			return nil
		}
	}
	setup, ok := p.Modules["setup"]
	if !ok {
		p.fail(play.Pos, diag.Hint(errors.New("gathering facts needs the module setup"), "set \"gather_facts: false\""))
		return nil
	}
	task := &Task{Context: play.Context, Name: "Gathering Facts", Pos: play.Pos, Module: setup.Name,
		Args: Args{Schema: setup.Args, Named: &value.Dict{}, Defaults: play.defaultsFor(setup.Name)}}
	if len(task.Tags) == 0 {
		task.Tags = []string{"always"}
	}
	if subset != nil {
		task.Args.Named.Set("gather_subset", subset.Value)
	}
	if factPath != nil {
		task.Args.Named.Set("fact_path", factPath.Value)
	}
	if timeout != nil {
		task.Timeout = timeout
	}
	return task
}
