package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/playbook"
)

// precheck finds the mistakes that lie behind includes or between tasks, before any host is contacted.
func (r *run) precheck() error {
	var problems []error
	var names []string
	startFound := r.started
	for _, play := range r.plays {
		c := &playCheck{run: r, play: play, handlers: play.Handlers, seen: map[includeKey]bool{}, complete: true}
		// A pattern may use what only an earlier play can provide.
		if _, hosts, err := r.playHosts(play); !template.IsUndefined(err) {
			c.hosts, c.problems = hosts, []error{err}
		}
		play.Walk(func(task *playbook.Task) {
			if env := r.staticScope(play, &task.Context, nil).env(); !startFound {
				names, startFound = append(names, ownName(task, env)), r.selects(task) && r.startsAt(task, env)
			}
			c.visit(task)
		})
		playbook.Walk(play.Handlers, c.visit)
		c.checkNotifications()
		problems = append(problems, c.problems...)
	}
	if !startFound {
		err := diag.Hint(fmt.Errorf("--start-at-task %q matches no task", r.StartAtTask), "--list-tasks shows the names")
		problems = append(problems, diag.Suggest(err, r.StartAtTask, names))
	}
	return distinct(problems...)
}

type includeKey struct {
	pos    diag.Pos
	target playbook.Target
}

type playCheck struct {
	run       *run
	play      *playbook.Play
	hosts     []string
	handlers  []*playbook.Task
	notifiers []*playbook.Task
	seen      map[includeKey]bool
	// complete is false if an include, which may bring handlers, could not be followed.
	complete bool
	problems []error
}

func (c *playCheck) visit(task *playbook.Task) {
	if task.Notify != nil {
		c.notifiers = append(c.notifiers, task)
	}
	c.checkBridgeIsOn(task)
	if task.Include == nil {
		return
	}
	literal := value.Literal(task.Args.Named) && len(task.Args.Whole) == 0
	if literal {
		c.follow(task, nil, unconditional(task) && task.Loop == nil)
		return
	}
	// The inventory usually decides a templated name already. Later tasks may decide otherwise.
	c.complete = false
	for _, name := range c.hosts {
		c.follow(task, c.run.host(name), false)
	}
}

func (c *playCheck) follow(task *playbook.Task, h *host, mustExist bool) {
	// Without lookups, since some run commands.
	target, err := task.Target(template.Env{Scope: c.run.staticScope(c.play, &task.Context, h)})
	if err != nil || c.seen[includeKey{task.Pos, target}] {
		return
	}
	c.seen[includeKey{task.Pos, target}] = true
	tasks, additions, err := c.run.loader.Include(c.play, task, target)
	for _, problem := range diag.Split(err) {
		if pos, _ := diag.PosOf(problem); mustExist || pos != task.Pos || !errors.Is(problem, fs.ErrNotExist) {
			c.problems = append(c.problems, problem)
		}
	}
	c.complete = c.complete && err == nil
	c.handlers = slices.Concat(c.handlers, additions.Handlers)
	playbook.Walk(tasks, c.visit)
	playbook.Walk(additions.Handlers, c.visit)
}

func (c *playCheck) checkNotifications() {
	if !c.complete {
		return
	}
	table := &handlerTable{}
	table.add(c.run, c.play, c.handlers)
	for _, task := range c.notifiers {
		var topics []any
		if !value.Literal(task.Notify.Value) || evalSetting(template.Env{}, task.Notify, &topics) != nil {
			continue
		}
		handlers, err := table.resolve(texts(topics))
		for _, handler := range handlers {
			if unconditional(task) && len(handler.task.When) == 0 {
				c.problems = append(c.problems, handler.task.Lacks)
			}
		}
		if err = diag.At(task.Notify.Pos, err); err == nil || unconditional(task) || table.nearlyHas(texts(topics)) {
			c.problems = append(c.problems, err)
		} else {
			c.run.loader.Lack(err)
		}
	}
}

// nearlyHas reports whether a topic that nothing listens to is one slip from a handler's name.
func (t *handlerTable) nearlyHas(topics []string) bool {
	var known []string
	for _, h := range t.list {
		known = slices.Concat(known, h.names, h.task.Listen)
	}
	return slices.ContainsFunc(topics, func(topic string) bool { return !slices.Contains(known, topic) && diag.Typo(topic, known) != "" })
}

func unconditional(task *playbook.Task) bool { return len(task.When) == 0 && !task.Conditional }

func (c *playCheck) checkBridgeIsOn(task *playbook.Task) {
	if task.Call == nil || task.Call.Bridged == nil {
		return
	}
	for _, name := range c.hosts {
		// What cannot be evaluated yet is asked again by the task.
		if on, err := c.run.staticScope(c.play, &task.Context, c.run.host(name)).bridgeIsOn(); err != nil || on {
			continue
		}
		if unconditional(task) {
			c.problems = append(c.problems, bridgeIsOff(task))
		} else {
			c.run.loader.Lack(playbook.Excuse(bridgeIsOff(task)))
		}
		return
	}
}

const failsIfReached = "; a task that reaches this will fail"

// warnOfLack is for what a task behind a condition lacks.
func (r *run) warnOfLack(problem error) {
	for _, finding := range discreet(problem) {
		r.warn(finding.Error() + failsIfReached)
	}
}

// distinct joins findings, each once: a role that several plays use is read for each.
func distinct(errs ...error) error {
	var findings []error
	seen := map[string]bool{}
	for _, finding := range diag.Split(errors.Join(errs...)) {
		if !seen[finding.Error()] {
			seen[finding.Error()], findings = true, append(findings, finding)
		}
	}
	return errors.Join(findings...)
}
