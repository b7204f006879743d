package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/event"
	"example.com/runner/internal/recent"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/playbook"
)

// execution is one task on one host.
type execution struct {
	play *playRun
	task *playbook.Task
	host *host
	// recipients get the registered result and any facts: the whole batch under run_once.
	recipients []*host
	event      Event // what its events have in common
	// quiet reports only failures, for an include.
	quiet   bool
	started time.Time
	// loopReads is nil but in a loop that does not pause.
	loopReads *recent.Reads
}

func (e *execution) reads() *recent.Reads { return cmp.Or(e.loopReads, &e.play.recent) }

// action is the work of a task, without its conditions, loop and retries.
type action func(ctx context.Context, a *attempt) *outcome

func (e *execution) run(ctx context.Context, work action) *outcome {
	e.started = time.Now()
	if !e.quiet {
		e.emit(Event{Kind: event.HostStart})
	}
	s := e.play.scope(&e.task.Context, e.host)
	var o *outcome
	if e.task.Loop == nil {
		o = e.runItem(ctx, s, work)
	} else {
		o = e.runLoop(ctx, s, work)
	}
	e.register(o)
	e.report(event.HostResult, o, "")
	return o
}

func (e *execution) register(o *outcome) {
	if e.task.Register != "" {
		result := value.NewDict(e.task.Register, o.registered())
		for _, h := range e.recipients {
			h.setVars.update(result)
		}
	}
}

// runItem is the task once: for one item of its loop, or as a whole if it has none.
func (e *execution) runItem(ctx context.Context, s *scope, work action) *outcome {
	var o *outcome
	a := &attempt{execution: e, scope: s}
	if ok, condition, err := holds(s.env(), e.task.When); err != nil {
		o = failure(err)
	} else if !ok {
		o = skipped(condition)
	} else if err := a.readKeywords(); err != nil {
		o = failure(err)
	} else {
		o = a.retry(ctx, work)
		o.notifies, o.couldNotify, o.delegate = a.notifies, a.notifies, a.delegate
	}
	e.finish(s, o)
	a.withdraw(o)
	a.logChange(o)
	if o.err != nil && !o.changed && ctx.Err() != nil && (errors.Is(o.err, context.Canceled) || errors.Is(o.err, ErrInterrupted)) {
		return interrupted()
	}
	return o
}

// interrupted is the outcome of work that the end of the run cut short. It is no failure of the host.
func interrupted() *outcome {
	return &outcome{status: event.Skipped, message: "interrupted", interrupted: true}
}

func skipped(condition any) *outcome {
	if t, ok := condition.(*value.Template); ok {
		condition = t.Source
	}
	return &outcome{status: event.Skipped, message: fmt.Sprintf("%s is false", value.Text(condition)),
		values: value.NewDict("skip_reason", "Conditional result was False", "false_condition", condition)}
}

// finish applies the keywords that matter even if the task never started.
func (e *execution) finish(s *scope, o *outcome) {
	o.hidden = e.hidden(s)
	if o.err == nil {
		return
	}
	ignore := e.task.IgnoreErrors
	if o.status == event.Unreachable {
		ignore = e.task.IgnoreUnreachable
	}
	if err := evalSetting(s.env(), ignore, &o.ignored); err != nil {
		o.err = errors.Join(o.err, err)
	}
}

// hidden reads no_log. One that cannot be evaluated hides.
func (e *execution) hidden(s *scope) bool {
	var hidden bool
	return evalSetting(s.env(), e.task.NoLog, &hidden) != nil || hidden
}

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
	if pause <= 0 {
		e.loopReads = e.play.recent.Loop()
	}
	var outcomes []*outcome
	for i := range items {
		if i > 0 && sleep(ctx, pause) != nil {
			outcomes = append(outcomes, interrupted())
			break
		}
		vars := loopVars(loop, items, i, extended, allItems)
		itemScope := s.with(vars)
		o := e.runItem(ctx, itemScope, work)
		for name, v := range vars.All() {
			o.set(value.Text(name), v)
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
	o, results := &outcome{status: event.Skipped, ignored: true}, make([]any, len(items))
	for i, item := range items {
		results[i] = item.registered()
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
	o.values = value.NewDict("results", results, "skipped", o.status == event.Skipped)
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

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
