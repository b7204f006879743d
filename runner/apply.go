package runner

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/event"
	"example.com/runner/internal/value"
)

// callModule evaluates the arguments, has the module plan, and applies the plan unless in check mode.
func (a *attempt) callModule(ctx context.Context, module Module) (o *outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			o = failure(diag.Hint(fmt.Errorf("the module %s crashed: %v\n%s", module.name, cause, debug.Stack()),
				"this is a bug in the module; please report it"))
		}
	}()
	arguments, err := a.arguments(module)
	if err != nil {
		return failure(err)
	}
	c := a.newCall()
	o = &outcome{}
	plan, err := module.plan(ctx, Reader{c}, arguments)
	switch {
	case err != nil:
	case a.check:
		a.predict(plan, o)
	case plan.Deferred != nil:
		err = plan.Deferred
	default:
		err = a.apply(ctx, c, plan, o)
	}
	if values, ok := value.From(plan.Values).(*value.Dict); ok {
		o.values = values.Clone()
	}
	if c.message != "" {
		o.message = c.message
	}
	if err != nil {
		o.fail(err)
		return o
	}
	if o.status == "" {
		o.succeed()
	}
	if facts, ok := value.From(plan.Facts).(*value.Dict); ok {
		a.keepFacts(facts, o)
	}
	return o
}

func (a *attempt) arguments(module Module) (reflect.Value, error) {
	given, err := a.task.Args.Eval(a.scope.env())
	if err != nil {
		return reflect.Value{}, err
	}
	for name, v := range given.All() {
		if field := module.args.Field(value.Text(name)); field != nil && field.Secret {
			a.play.secrets.AddAll(v)
		}
	}
	return a.task.Args.Decode(given)
}

func (a *attempt) predict(plan Plan, o *outcome) {
	for _, change := range plan.Changes {
		if change.Opaque {
			*o = outcome{status: event.Skipped, message: "check mode cannot tell what this would do: " + change.Summary}
			break
		}
		if !change.Passive {
			o.changed, o.changes = true, append(o.changes, a.describe(change))
		}
	}
	if plan.Deferred != nil {
		o.status, o.message = event.Deferred, "depends on an earlier change: "+plan.Deferred.Error()
	}
}

func (a *attempt) apply(ctx context.Context, c *call, plan Plan, o *outcome) error {
	for _, change := range plan.Changes {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		Progress(ctx, "%s", change.Summary)
		err := change.Apply(ctx, Writer{Reader{c}})
		unchanged := errors.Is(err, ErrUnchanged)
		// A command that fails has run all the same.
		if !change.Passive && !unchanged && (err == nil || change.Opaque) {
			o.changed, o.changes = true, append(o.changes, a.describe(change))
		}
		if err != nil && !unchanged {
			return err
		}
	}
	return nil
}

func (a *attempt) describe(change Change) event.Change {
	described := event.Change{Summary: change.Summary, Disrupts: change.Disrupts.String()}
	if a.diff && change.Before != change.After {
		// Masked before the diff cuts a secret of several lines apart.
		before, after := a.play.secrets.Text(change.Before), a.play.secrets.Text(change.After)
		if change.Path == "" {
			before, after = withLineEnd(before), withLineEnd(after)
		}
		described.Diff = udiff.Unified(strings.TrimSpace("before "+change.Path), strings.TrimSpace("after "+change.Path), before, after)
	}
	return described
}

func withLineEnd(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

func (a *attempt) keepFacts(facts *value.Dict, o *outcome) {
	for _, h := range a.factHosts() {
		h.facts.update(facts)
	}
	prefixed := &value.Dict{}
	for name, fact := range facts.All() {
		prefixed.Set("ansible_"+value.Text(name), fact)
	}
	o.set("ansible_facts", prefixed)
}

// factHosts are those that get the facts and variables that the task sets.
func (a *attempt) factHosts() []*host {
	if a.delegate != "" && a.delegateFacts {
		return []*host{a.play.host(a.delegate)}
	}
	return a.recipients
}
