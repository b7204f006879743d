package runner

import (
	"context"
	"errors"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/event"
	"example.com/runner/internal/sleep"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/playbook"
)

func (e *execution) runLoop(ctx context.Context, s *scope, work action) *outcome {
	loop := e.task.Loop
	var pause time.Duration
	extended, allItems := false, true
	items, err := loopItems(s, e.task)
	if err == nil {
		err = errors.Join(evalSetting(s.env(), loop.Pause, &pause), evalSetting(s.env(), loop.Extended, &extended),
			evalSetting(s.env(), loop.AllItems, &allItems))
	}
	if err != nil {
		o := failure(err)
		// "when: list is defined" guards the loop's own list.
		if ok, condition, whenErr := holds(s.env(), e.task.When); template.IsUndefined(err) && whenErr == nil && !ok {
			o = skipped(condition)
		}
		e.finish(s, o)
		return o
	}
	var ahead *lookahead
	if pause <= 0 && len(items) > 1 && e.plansAhead() {
		ahead = &lookahead{count: len(items), register: e.task.Register, ctx: ctx, window: firstWindow, growth: eagerGrowth}
		ahead.work = func(ctx context.Context, i int, item *loopItem) *outcome {
			itemScope := s.with(loopVars(loop, items, i, extended, allItems))
			itemScope.item = item
			return e.runItem(ctx, itemScope, work)
		}
		defer ahead.dropLater()
	}
	var outcomes []*outcome
	for i := range items {
		if i > 0 && !ahead.nextIsDone() && sleep.For(ctx, pause) != nil {
			outcomes = append(outcomes, interrupted())
			break
		}
		vars := loopVars(loop, items, i, extended, allItems)
		itemScope := s.with(vars)
		var o *outcome
		if ahead != nil {
			o = ahead.run()
		} else {
			o = e.runItem(ctx, itemScope, work)
		}
		for name, v := range vars.All() {
			o.set(value.Text(name), v)
		}
		if info, _ := vars.Get("ansible_loop"); extended && allItems {
			brief := info.(*value.Dict).Clone()
			brief.Delete("allitems")
			o.set("ansible_loop", brief)
			o.setUnreported("ansible_loop", info)
		}
		e.register(o) // the next item sees this one's result
		done := o.status == event.Unreachable && !o.ignored
		if len(loop.BreakWhen) > 0 && !done {
			if done, _, err = holds(itemScope.env(), loop.BreakWhen); err != nil {
				o.fail(err)
			}
		}
		label := items[i]
		_ = evalSetting(itemScope.env(), loop.Label, &label) // a broken label leaves the item as the label
		e.report(event.ItemResult, o, value.Text(label))
		// A loop that builds a variable would otherwise keep every stage of it.
		if facts, has := o.values.Get("ansible_facts"); has && o.err == nil {
			if o.values.Delete("ansible_facts"); e.task.Register != "" {
				o.setUnreported("ansible_facts", facts)
			}
		}
		if outcomes = append(outcomes, o); done {
			break
		}
	}
	return combine(outcomes)
}

func loopItems(s *scope, task *playbook.Task) ([]any, error) {
	loop := task.Loop
	if loop.Lookup != "" {
		looking := *s
		looking.loopingModule = task.Module
		return withItems(&looking, loop)
	}
	v, err := s.env().Eval(loop.Items.Value)
	items, isList := v.([]any)
	if err == nil && !isList {
		err = playbook.NotAList(v)
	}
	return items, diag.At(loop.Items.Pos, err)
}

func loopVars(loop *playbook.Loop, items []any, i int, extended, allItems bool) *value.Dict {
	vars := value.NewDict(loop.Var, items[i], "ansible_loop_var", loop.Var)
	if loop.IndexVar != "" {
		vars.Update(value.NewDict(loop.IndexVar, i, "ansible_index_var", loop.IndexVar))
	}
	if extended {
		n := len(items)
		info := value.NewDict("allitems", items, "index", i+1, "index0", i, "first", i == 0, "last", i == n-1,
			"length", n, "revindex", n-i, "revindex0", n-i-1)
		if !allItems {
			info.Delete("allitems")
		}
		if i > 0 {
			info.Set("previtem", items[i-1])
		}
		if i < n-1 {
			info.Set("nextitem", items[i+1])
		}
		vars.Set("ansible_loop", info)
	}
	return vars
}

// errItemsFailed sums up a loop whose items have each been reported.
var errItemsFailed = errors.New("One or more items failed") //nolint:staticcheck // Ansible's wording, which playbooks match

// combine sums up a loop. The gravest status of an item is the task's.
func combine(items []*outcome) *outcome {
	gravity := map[event.Status]int{event.OK: 1, event.Changed: 2, event.Deferred: 3, event.Failed: 4, event.Unreachable: 5}
	o, results, reported := &outcome{status: event.Skipped, ignored: true}, make([]any, len(items)), make([]any, len(items))
	for i, item := range items {
		reported[i] = item.reported()
		if results[i] = reported[i]; item.unreported != nil {
			results[i] = item.registered()
		}
		if gravity[item.status] > gravity[o.status] {
			o.status = item.status
		}
		o.changed, o.hidden = o.changed || item.changed, o.hidden || item.hidden
		o.couldNotify, o.interrupted = append(o.couldNotify, item.couldNotify...), item.interrupted
		if item.changed {
			o.notifies = append(o.notifies, item.notifies...)
		}
		if item.err != nil {
			o.err, o.ignored = errItemsFailed, o.ignored && item.ignored
		}
	}
	o.ignored = o.ignored && o.err != nil
	o.values = value.NewDict("results", reported, "skipped", o.status == event.Skipped)
	o.setUnreported("results", results)
	switch {
	case len(items) == 0:
		o.set("skipped_reason", "No items in the list")
	case o.status == event.Skipped:
		o.set("msg", "All items skipped")
	case o.err == nil:
		o.set("msg", "All items completed")
	}
	return o
}
