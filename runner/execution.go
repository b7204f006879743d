package runner

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"example.com/runner/internal/event"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/pending"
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
	// outdated says that a read was answered while a killed run's command was still at work.
	outdated atomic.Bool
	// planned says that the module has made its first plan, and reused that this rests on what Recent had kept.
	planned, reused atomic.Bool
	// rescuable says that a failure leads to a rescue. kept are the records that its items have left.
	rescuable bool
	kept      []*pending.Entry
}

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
	e.withdrawAfterFailure(ctx, o)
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
// An item that a lookahead has dropped has no outcome.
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
		if o.err != nil {
			o.arguments = a.given
		}
	}
	if s.item.await(finding{nothingToDo: o.status == event.Skipped}) != nil {
		return nil
	}
	e.finish(s, o)
	a.reconcile(o)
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
