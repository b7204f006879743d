package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/event"
	"example.com/runner/internal/sleep"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/pending"
	"example.com/runner/runner/internal/playbook"
)

// attempt is a task with its keywords evaluated, for one host and one item.
type attempt struct {
	*execution
	scope *scope
	// bound is the task with its module settled and its arguments evaluated, while invoke runs one that needs that.
	bound *playbook.Task

	given         *value.Dict // the arguments, once they are evaluated
	delegate      string
	delegateFacts bool
	check, diff   bool
	hidden        bool
	timeout       time.Duration
	notifies      []*handler
	disruptive    bool
	// onlyReads is the playbook's word, by "changed_when: false", that the task changes nothing.
	onlyReads bool
	// recorded says that its handlers are on record, and promised are the records that it was the first to write.
	recorded bool
	promised []*pending.Entry
	job      *job // for async
}

func (a *attempt) readKeywords() error {
	task, env := a.task, a.scope.env()
	a.check, a.diff, a.hidden = a.play.Check, a.play.Diff, a.execution.hidden(a.scope)
	if task.Include != nil {
		return nil // the rest is for the tasks inside
	}
	a.onlyReads = len(task.ChangedWhen) == 1 && task.ChangedWhen[0].Value == false
	var topics []any
	err := distinct(evalSetting(env, task.DelegateTo, &a.delegate), evalSetting(env, task.DelegateFacts, &a.delegateFacts),
		evalSetting(env, task.CheckMode, &a.check), evalSetting(env, task.Diff, &a.diff),
		evalSetting(env, task.Timeout, &a.timeout), evalSetting(env, task.Notify, &topics),
		evalSetting(env, task.Disruptive, &a.disruptive))
	a.check = a.check || a.play.ReadOnly && !a.onlyReads
	if a.delegate != "" {
		a.scope = a.scope.with(nil)
		a.scope.delegate = a.play.host(a.delegate)
	}
	if err != nil || len(topics) == 0 {
		return err
	}
	// Before the change is made, so that a misspelt name cannot lose a restart.
	a.notifies, err = a.play.handlers.resolve(texts(topics))
	return diag.At(task.Notify.Pos, err)
}

// retry does the work until its until holds or, with retries alone, until it succeeds.
func (a *attempt) retry(ctx context.Context, work action) *outcome {
	task := a.task
	retries, delay := 0, 5*time.Second
	if len(task.Until) > 0 {
		retries = 3
	}
	if err := errors.Join(evalSetting(a.scope.env(), task.Retries, &retries), evalSetting(a.scope.env(), task.Delay, &delay)); err != nil {
		return failure(err)
	}
	for attempts := 1; ; attempts++ {
		o := a.once(ctx, work)
		if retries > 0 || len(task.Until) > 0 {
			o.set("attempts", attempts)
		}
		a.judge(o)
		if o.unjudged || o.status == event.Skipped || o.status == event.Deferred || o.status == event.Unreachable {
			return o
		}
		done, unmet, err := holds(a.withResult(o).env(), task.Until)
		if len(task.Until) == 0 {
			done = o.err == nil
		}
		switch {
		case err != nil:
			o.fail(errors.Join(o.err, err))
			return o
		case done:
			return o
		case attempts > retries:
			if retries > 0 {
				o.set("attempts", retries) // as Ansible counts when it gives up
			}
			if o.err == nil {
				o.fail(fmt.Errorf("%s is still false after %d attempts", value.Text(unmet), attempts))
			}
			return o
		}
		a.reportRetry(o, unmet, retries-attempts+1)
		if err := sleep.For(ctx, delay); err != nil {
			o.fail(err)
			return o
		}
	}
}

func (a *attempt) reportRetry(o *outcome, unmet any, left int) {
	why := fmt.Sprintf("waiting until %s", value.Text(unmet))
	if unmet == nil {
		why = "failed"
	}
	if o.err != nil && !a.hidden {
		why += ": " + o.err.Error()
	}
	a.emit(Event{Kind: event.Retry, Message: fmt.Sprintf("%s (%d retries left)", why, left)})
}

func (a *attempt) once(ctx context.Context, work action) *outcome {
	if !a.hidden {
		ctx = context.WithValue(ctx, progressKey{}, func(message string) { a.emit(Event{Kind: event.Progress, Message: message}) })
	}
	if a.timeout == 0 {
		return work(ctx, a)
	}
	limited, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	o := work(limited, a)
	if deadline, _ := limited.Deadline(); o.err != nil && !time.Now().Before(deadline) {
		o.fail(diag.Hint(fmt.Errorf("timed out after %s", a.timeout), "raise the task's \"timeout\" if it needs longer"))
		o.set("timedout", value.NewDict("period", int(a.timeout.Seconds())))
		o.unjudged = true
	}
	return o
}

func (a *attempt) withResult(o *outcome) *scope {
	if a.task.Register == "" {
		return a.scope
	}
	return a.scope.with(value.NewDict(a.task.Register, o.registered()))
}

func faultyCondition(err error) string { return "Error while evaluating conditional: " + err.Error() }

// judge applies changed_when and failed_when.
func (a *attempt) judge(o *outcome) {
	task := a.task
	if o.unjudged || o.status == event.Skipped || o.status == event.Unreachable {
		return
	}
	if o.status == event.Deferred {
		// A task that asks for check mode and never counts as a change is only looking for refusals.
		if changed, _, err := holds(a.scope.env(), task.ChangedWhen); task.CheckMode != nil && err == nil && !changed {
			*o = outcome{status: event.OK, values: o.values}
		}
		return
	}
	if len(task.ChangedWhen) > 0 {
		changed, _, err := holds(a.withResult(o).env(), task.ChangedWhen)
		if err != nil {
			o.set("changed_when_result", faultyCondition(err))
			o.fail(errors.Join(o.err, err))
			return
		}
		if o.changed = changed; !changed {
			o.changes = nil
		}
		if o.err == nil {
			o.succeed()
		}
	}
	if len(task.FailedWhen) > 0 {
		failed, _, err := holds(a.withResult(o).env(), task.FailedWhen)
		o.set("failed_when_result", failed)
		switch {
		case err != nil:
			o.set("failed_when_result", faultyCondition(err))
			o.fail(errors.Join(o.err, err))
		case failed && o.err == nil:
			o.fail(fmt.Errorf("failed_when is true: %s", listed(texts(settingValues(task.FailedWhen)))))
		case !failed:
			o.values = o.reported() // keeps the pardoned failure's msg
			o.succeed()
		}
	}
}
