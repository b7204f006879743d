package runner

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/event"
	"example.com/runner/internal/inspect"
	"example.com/runner/internal/mask"
	"example.com/runner/runner/internal/playbook"
)

// engineVariables exist wherever they make sense, besides magicNames and those that start with "ansible_".
var engineVariables = []string{"hostvars", "vars", "omit", "item", "play_hosts", "group_names", "inventory_hostname",
	"inventory_hostname_short", "inventory_dir", "inventory_file", "template_path", "template_fullpath",
	"template_destpath", "template_host", "template_uid", "template_mtime", "template_run_date", "environment", resumedVariable}

func (i inspector) Lint(also inspect.LintOptions) ([]event.Finding, error) {
	var found []event.Finding
	options := i.options
	options.Events = func(e Event) { found = append(found, event.WarningFinding(e.Message)) }
	r, err := newRun(options)
	if err != nil {
		return nil, err
	}
	var lacks, notes []error
	r.loader.Lack = func(problem error) { lacks = append(lacks, problem) }
	r.loader.Note = func(pos diag.Pos, text string) { notes = append(notes, diag.Errorf(pos, "%s", text)) }
	defer r.loader.Catalog.Close()
	listed := make(chan map[string][]string, 1)
	go func() { listed <- readAhead(r.loader, options.Playbooks, also.Roles) }()
	// Without a task that could not be read, a play may seem to lack a handler.
	if err = r.readEachPlaybookOnce(); err == nil {
		err = r.precheck()
	}
	e := newExplorer(r)
	e.plays()
	e.listed = <-listed
	for _, dir := range also.Roles {
		e.sweepRoles()
		err = errors.Join(err, e.loneRole(dir))
	}
	e.sweepRoles()
	for _, play := range r.plays {
		e.readVars([]string{filepath.Join(play.Dir, "group_vars"), filepath.Join(play.Dir, "host_vars")})
	}
	e.indexWhatWasRead()
	e.sweepTemplates()
	x := &e.index
	for _, name := range slices.Concat(magicNames, engineVariables) {
		x.Define(name)
	}
	refused := e.nearMisses()
	failures := slices.Concat([]error{err}, r.unsupplied(e.certain, x.Problems), refused, e.checkLiteralTasks())
	var excused []error
	for _, problem := range r.unsupplied(lacks, e.possible) {
		if playbook.Excused(problem) {
			excused = append(excused, diag.Hint(fmt.Errorf("%w%s", problem, failsIfReached), "%s", diag.HintOf(problem)))
		} else {
			failures = append(failures, problem)
		}
	}
	read := slices.Concat(sortedKeys(connectionVariables), bridgeVariables, []string{"runner_state_dir"})
	if also.ModuleVariables || len(e.variables) > 0 {
		read = append(read, variableNames(i.variables())...)
	}
	misspelt := slices.DeleteFunc(x.Misspelt(read), func(doubt error) bool {
		return slices.ContainsFunc(refused, func(failure error) bool { return failure.Error() == doubt.Error() })
	})
	doubts := slices.Concat(excused, e.missing, e.python(), x.LostZeros(), x.LackingFacts(), misspelt)
	if !e.varsUnread {
		doubts = append(doubts, x.Undefined()...)
	}
	if len(r.plays) > 0 {
		failures = append(failures, x.Unhandled()...)
	} else {
		doubts = append(doubts, x.Unhandled()...) // the play that uses the role may have the handler
	}
	found = slices.Concat(found, event.Findings(event.Fails, errors.Join(discreet(failures...)...)), event.Findings(event.Doubtful, errors.Join(discreet(doubts...)...)))
	found = append(found, event.Findings(event.Note, errors.Join(notes...))...)
	return event.SortFindings(mask.Fields(r.secrets, found)), nil
}

// readEachPlaybookOnce passes over those that an earlier one imported.
func (r *run) readEachPlaybookOnce() error {
	paths := r.Playbooks
	r.Playbooks = nil
	problems := []error{r.readPlaybooks()}
	for _, path := range paths {
		if absolute, err := filepath.Abs(path); err != nil || !r.loader.HasRead(absolute) {
			r.Playbooks = []string{path}
			problems = append(problems, r.readPlaybooks())
		}
	}
	return errors.Join(problems...)
}

// loneRole reads a role that no play uses, as if a playbook beside its "roles" folder did.
func (e *explorer) loneRole(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil || e.roles[dir].play != nil {
		return err
	}
	play := &playbook.Play{Dir: dir}
	for above := filepath.Dir(dir); above != filepath.Dir(above); above = filepath.Dir(above) {
		if filepath.Base(above) == "roles" {
			play.Dir = filepath.Dir(above)
			break
		}
	}
	task := &playbook.Task{Include: &playbook.Context{}, Pos: diag.Pos{File: playbook.DisplayPath(dir)}}
	e.follow(site{play: play, context: task.Include}, task, playbook.Target{Role: playbook.RoleTarget{Name: dir, Public: true}}, true)
	e.guess()
	return nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
