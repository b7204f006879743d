package runner

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/internal/vault"
	"example.com/runner/runner/internal/lint"
	"example.com/runner/runner/internal/playbook"
)

// explorer reads every file that a run might come to, as far as that can be known without a host.
type explorer struct {
	run   *run
	index lint.Index
	// certain would fail a task that has no condition. possible would fail one that may not run.
	certain, possible []error
	// missing are files that an earlier task may yet write.
	missing []error
	// varsUnread means that a file of variables could not be read, so any may be defined.
	varsUnread bool
	// varsFiles are the paths that the plays' vars_files may mean.
	varsFiles []string
	// variables are those that the tasks' modules read.
	variables []*Variables
	// literalTasks are sure to run such a module, with arguments that are no templates.
	literalTasks []*playbook.Task

	followed  map[includeKey]bool
	templates map[templateKey][]error
	roles     map[string]site // by folder
	folders   map[string]bool
	listed    map[string][]string // the data files of some folders
	concealed map[[2]string]bool  // by kind and path
	guesses   []func()
}

// site is a place in a play.
type site struct {
	play    *playbook.Play
	context *playbook.Context
	hosts   []string
	sure    bool // a run that gets this far comes here
}

func newExplorer(r *run) *explorer {
	e := &explorer{run: r, followed: map[includeKey]bool{}, templates: map[templateKey][]error{},
		roles: map[string]site{}, folders: map[string]bool{}, concealed: map[[2]string]bool{}}
	e.index.Lookups = lookupTable
	if file := r.Config.File; file != "" { // its "library" and plugins are usually beside it
		if dir, err := filepath.Abs(filepath.Dir(file)); err == nil {
			e.folders[dir] = true
		}
	}
	return e
}

// nameWhatIsLacking refuses a run that is bound to fail halfway, and warns of what only may.
func (r *run) nameWhatIsLacking() error {
	e := newExplorer(r)
	e.plays()
	if err := distinct(discreet(r.unsupplied(e.certain)...)...); err != nil {
		return err
	}
	e.indexWhatWasRead()
	if err := errors.Join(discreet(slices.Concat(e.nearMisses(), e.checkLiteralTasks())...)...); err != nil {
		return err
	}
	for _, problem := range discreet(r.unsupplied(e.possible, e.index.Problems)...) {
		r.warn(problem.Error() + "; a task that reaches this will fail")
	}
	for _, finding := range discreet(slices.Concat(e.python(), e.index.LostZeros())...) {
		r.warn(finding.Error())
	}
	return nil
}

// discreet keeps only the places of the findings that are in an encrypted file.
func discreet(errs ...error) []error {
	findings, encrypted := diag.Split(errors.Join(errs...)), map[string]bool{"": false}
	for i, finding := range findings {
		pos, _ := diag.PosOf(finding)
		if _, known := encrypted[pos.File]; !known {
			encrypted[pos.File], _ = vault.IsEncryptedFile(pos.File) // what cannot be read was not decrypted
		}
		// Without a line it is about the file as a whole, such as a missing password.
		if encrypted[pos.File] && pos.Line > 0 {
			findings[i] = vault.Discreet(finding, pos.File)
		}
	}
	return findings
}

func (e *explorer) plays() {
	for _, play := range e.run.plays {
		e.folders[play.Dir] = true
		_, hosts, _ := e.run.playHosts(play) // precheck reports a bad pattern
		at := site{play, &play.Context, hosts, len(hosts) > 0 && e.run.started}
		for _, entry := range play.VarsFiles {
			names, isList := entry.Value.([]any)
			if !isList {
				names = []any{entry.Value}
			}
			for _, name := range names {
				paths := matches(template.Shape(name), "vars", []string{filepath.Join(play.Dir, "vars"), play.Dir})
				e.readVars(paths)
				e.varsFiles = append(e.varsFiles, paths...)
			}
		}
		for _, section := range play.Sections {
			e.tasks(at, section)
		}
		e.handlers(at, play.Handlers)
	}
	e.guess()
	e.concealFolders()
}

// guess comes last, so that a file is read in the place that is known to use it, if one is.
func (e *explorer) guess() {
	for len(e.guesses) > 0 {
		next := e.guesses[0]
		e.guesses = e.guesses[1:]
		next()
	}
}

func (e *explorer) handlers(at site, handlers []*playbook.Task) {
	for _, handler := range handlers {
		for _, name := range append([]string{template.Shape(handler.Name)}, handler.Listen...) {
			e.index.DefineHandler(name)
		}
	}
	at.sure = false
	e.tasks(at, handlers)
}

func (e *explorer) tasks(outer site, tasks []*playbook.Task) {
	for _, task := range tasks {
		at := outer
		at.context, at.sure = &task.Context, outer.sure && len(task.When) == 0 && task.IgnoreErrors == nil && task.Loop == nil
		if role := task.Role; role != nil && e.roles[role.Dir].play == nil {
			e.folders[role.Dir], e.roles[role.Dir] = true, at
		}
		if block := task.Block; block != nil {
			at.sure = at.sure && len(block.Rescue) == 0
			e.tasks(at, block.Body)
			e.tasks(at, block.Always)
			e.tasks(at, block.Rescue)
			continue
		}
		at.sure = at.sure && task.FailedWhen == nil && e.run.selects(task)
		e.task(at, task)
	}
}

func (e *explorer) task(at site, task *playbook.Task) {
	own := template.Usage{Lookups: lookupTable}
	own.AddValue(task.Args.Named)
	e.note(at, own.Problems...)
	e.concealNamed(at, task)
	e.noteVariables(at, task)
	switch {
	case task.Include != nil:
		e.include(at, task)
	case task.Module == "template":
		e.templateTask(at, task)
	case task.Module == "include_vars":
		e.includeVars(at, task)
	}
	e.templateLookups(at, own.Files)
}

func (e *explorer) note(at site, problems ...error) {
	if at.sure {
		e.certain = append(e.certain, problems...)
	} else {
		e.possible = append(e.possible, problems...)
	}
}

// scopes are the variables that the task will start with on each host and for each item. They hold
// no facts and run no lookups, since some of those run commands.
func (e *explorer) scopes(at site, task *playbook.Task) (envs []template.Env) {
	hosts := []*host{nil}
	if len(at.hosts) > 0 {
		hosts = nil
	}
	for _, name := range at.hosts {
		hosts = append(hosts, e.run.host(name))
	}
	for _, h := range hosts {
		s := e.run.staticScope(at.play, &task.Context, h)
		if loop := task.Loop; loop != nil && slices.Contains([]string{"", "items", "list"}, loop.Lookup) {
			evaluated, _ := template.Env{Scope: s}.Eval(loop.Items.Value) // then the item stays undefined
			if items, ok := evaluated.([]any); ok {
				for _, item := range items {
					envs = append(envs, template.Env{Scope: s.with(value.NewDict(loop.Var, item))})
				}
				continue
			}
		}
		envs = append(envs, template.Env{Scope: s})
	}
	return envs
}

// values lists the texts that v comes to. known is false if it may come to others.
func (e *explorer) values(at site, task *playbook.Task, v any) (all []string, known bool) {
	if value.Literal(v) {
		return []string{value.Text(v)}, true
	}
	found, known := map[string]bool{}, true
	for _, env := range e.scopes(at, task) {
		evaluated, err := env.Eval(v)
		if err != nil {
			known = false
			break
		}
		found[value.Text(evaluated)] = true
	}
	return sortedKeys(found), known
}

// argument is the value of the first of the names that the task gives.
func argument(task *playbook.Task, names ...string) any {
	for _, name := range names {
		if v, ok := task.Args.Named.Get(name); ok {
			return v
		}
	}
	return nil
}

func (e *explorer) include(at site, task *playbook.Task) {
	literal, known := value.Literal(task.Args.Named) && len(task.Args.Whole) == 0, true
	envs := []template.Env{{}}
	if !literal {
		envs = e.scopes(at, task)
	}
	at.sure = at.sure && literal
	for _, env := range envs {
		target, err := task.Target(env)
		if known = err == nil; !known {
			break
		}
		e.follow(at, task, target, literal)
	}
	if !known && !literal {
		e.guesses = append(e.guesses, func() { e.guessInclude(at, task) })
	}
}

func (e *explorer) follow(at site, task *playbook.Task, target playbook.Target, mustExist bool) {
	key := includeKey{task.Pos, target}
	if e.followed[key] {
		return
	}
	e.followed[key] = true
	tasks, additions, err := e.run.loader.Include(at.play, task, target)
	for _, problem := range diag.Split(err) {
		pos, _ := diag.PosOf(problem)
		// A file that was only guessed at may be meant for another place, with other variables.
		if mustExist || !template.IsUndefined(problem) && (pos != task.Pos || !errors.Is(problem, fs.ErrNotExist)) {
			e.note(at, problem)
		}
	}
	e.tasks(at, tasks)
	e.handlers(at, additions.Handlers)
}

// indexWhatWasRead is called once, when exploring is over.
func (e *explorer) indexWhatWasRead() {
	for _, document := range e.run.loader.Documents() {
		e.index.AddDocument(document)
	}
	for _, setting := range e.run.Inventory.AllSettings() {
		e.index.AddInventoryVariable(setting.Name, setting.Value, setting.Pos, setting.Written)
	}
	e.indexVarsFilesAndExtraVars()
}

func (e *explorer) python() (findings []error) {
	for _, dir := range sortedKeys(e.folders) {
		findings = append(findings, lint.Python(playbook.DisplayPath(dir), e.run.isBuiltIn)...)
	}
	return findings
}
