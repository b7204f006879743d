package runner

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/pending"
	"example.com/runner/runner/internal/playbook"
)

// resumedVariable is true in a handler that runs for an earlier run's change.
const resumedVariable = "runner_handler_resumed"

// playID names a play in a way that outlasts the run, and most edits of its playbook.
func (r *run) playID(play *playbook.Play) string {
	name := func(play *playbook.Play) string {
		file := play.Pos.File
		return fmt.Sprint(filepath.Base(play.Dir), "/", filepath.Base(file), value.Repr([]any{play.Name, play.Hosts.Value}))
	}
	own, namesakes := name(play), 0
	for _, earlier := range r.plays[:slices.Index(r.plays, play)] {
		if value.Text(earlier.Name) == value.Text(play.Name) && name(earlier) == own {
			namesakes++
		}
	}
	return pending.Digest(own, fmt.Sprint(namesakes))
}

// handlerUse is a handler as one host would run it now.
type handlerUse struct {
	*handler
	scope *scope
	// reads are the variables that it depends on, in order.
	reads []string
}

func (p *playRun) use(handler *handler, h *host) handlerUse {
	u := handlerUse{handler: handler, scope: p.scope(&handler.task.Context, h)}
	u.scope.includeVars = h.handlerVars[handler.key]
	if handler.task.Include != nil {
		u.reads = u.scope.Names() // what it includes is not known yet
	} else {
		u.reads = u.scope.dependencies(handler.task.When, slices.Concat(handlerText(handler.task), handlerTarget(handler.task)))
	}
	return u
}

// handlerText is what says what a handler does.
func handlerText(task *playbook.Task) []any {
	text := append(settingValues(task.Args.Whole), task.Module, task.Args.Named)
	if task.Loop != nil {
		text = append(text, task.Loop.Items.Value)
	}
	return text
}

// handlerTarget is the keywords that say where, as whom and with what a handler does it. It may inherit them.
func handlerTarget(task *playbook.Task) []any {
	target := append(settingValues(task.Environment), settingValues(task.Args.Defaults)...)
	for _, setting := range []*playbook.Setting{task.DelegateTo, task.Connection, task.Port, task.RemoteUser, task.BecomeUser} {
		if setting != nil {
			target = append(target, setting.Value)
		}
	}
	return target
}

// dependencies are the variables that the conditions and values read, directly or through other variables.
func (s *scope) dependencies(conditions []playbook.Setting, values []any) []string {
	var usage template.Usage
	for _, condition := range conditions {
		usage.AddCondition(condition.Value, condition.Pos)
	}
	usage.AddValue(values)
	names := map[string]bool{}
	for i := 0; i < len(usage.Reads); i++ {
		if name := usage.Reads[i].Name; !names[name] {
			names[name] = true
			raw, _ := s.declared(name)
			usage.AddValue(raw)
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// identity leaves out the inventory, facts and -e, which are the same for every use in a run.
func (u handlerUse) identity(playID string) pending.Use {
	s := u.scope
	found := func(layers ...*value.Dict) (texts []string) {
		for _, name := range u.reads {
			for _, layer := range slices.Backward(layers) {
				if v, ok := layer.Get(name); ok && !isResult(v) {
					texts = append(texts, name, s.run.secrets.Text(value.Repr(v)))
					break
				}
			}
		}
		return texts
	}
	body := found(slices.Concat([]*value.Dict{s.play.PlayVars, s.fileVars}, s.host.includedVars.layers(), s.host.setVars.layers())...)
	if body = append(body, value.Repr(handlerTarget(u.task))); u.role == "" {
		body = append(body, value.Repr(handlerText(u.task)))
	}
	return pending.Use{Play: playID, Body: pending.Digest(body...),
		Params: pending.Digest(found(slices.Concat(s.context.Vars, s.context.Params, s.includeVars)...)...)}
}

func isResult(v any) bool {
	result, _ := v.(*value.Dict)
	_, has := result.Get("changed")
	return has
}

// idle reports whether the handler's condition is false for reasons that no task's result has a part in,
// as for the handler of another operating system.
func (u handlerUse) idle() bool {
	for _, name := range u.scope.dependencies(u.task.When, nil) {
		_, defined := u.scope.Lookup(name)
		if _, isSet := u.scope.host.setVars.lookup(name); isSet || !defined {
			return false
		}
	}
	runs, _, err := holds(template.Env{Scope: u.scope}, u.task.When) // without lookups, which may run commands
	return err == nil && !runs
}

func (r *run) itemDigest(item any) string { return pending.Digest(r.secrets.Text(value.Repr(item))) }

// replay gives the variables with which a handler pays entries: the results that it reads say "changed"
// again, as they did in the run that made the change.
func (r *run) replay(h *host, entries []*pending.Entry) *value.Dict {
	vars, items := value.NewDict(resumedVariable, false), map[string]map[string]bool{}
	for _, e := range entries {
		if e.Run == r.id {
			continue
		}
		if !e.Idle {
			vars.Set(resumedVariable, true)
		}
		if items[e.Register] == nil {
			items[e.Register] = map[string]bool{}
		}
		items[e.Register][e.Item] = true
	}
	for name, changed := range items {
		registered, _ := h.setVars.lookup(name)
		if registered == nil && name != "" {
			registered = value.NewDict("changed", true) // for an include, which may not read it at all
		}
		if !isResult(registered) {
			continue
		}
		result := asChanged(registered.(*value.Dict))
		listed, _ := result.Get("results")
		if results, isLoop := listed.([]any); isLoop {
			results = slices.Clone(results)
			for i, each := range results {
				one, _ := each.(*value.Dict)
				loopVar, _ := one.Get("ansible_loop_var")
				if item, ok := one.Get(loopVar); ok && changed[r.itemDigest(item)] {
					results[i] = asChanged(one)
				}
			}
			result.Set("results", results)
		}
		vars.Set(name, result)
	}
	return vars
}

func asChanged(result *value.Dict) *value.Dict {
	result = result.Clone()
	result.Set("changed", true)
	result.Delete("skipped")
	return result
}
