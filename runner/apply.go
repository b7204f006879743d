package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/event"
	"example.com/runner/internal/factname"
	"example.com/runner/internal/mask"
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
	c := a.newCall()
	if !module.plansAhead {
		_ = a.scope.item.stray() // such a module is only ever called in the item's turn
	}
	arguments, err := a.arguments(c, module)
	if err != nil {
		return failure(cmp.Or(a.scope.item.await(finding{}), err))
	}
	o = &outcome{}
	plan, err := a.converge(ctx, c, module, arguments, o)
	for plans := 1; errors.Is(err, ErrStale) && plans < mostPlans; plans++ {
		plan, err = a.converge(ctx, c, module, arguments, o)
	}
	if errors.Is(err, ErrStale) {
		err = diag.Hint(fmt.Errorf("%w, %d times in a row", err, mostPlans), "stop whatever else keeps writing it, and run again")
	}
	if values, ok := value.From(plan.Values).(*value.Dict); ok {
		o.values = values.Clone()
		if tell := a.play.Unlisted; tell != nil {
			for _, key := range module.unlisted(values) {
				tell(module.name, key)
			}
		}
	}
	if c.message != "" {
		o.message = c.message
	}
	if err != nil {
		o.fail(err)
		o.unjudged = o.unjudged || lockedOut(err)
		return o
	}
	if c.skipped {
		o.status = event.Skipped
	}
	if o.status == "" {
		o.succeed()
	}
	if a.diff && a.task.Register != "" {
		o.registerDiff(module.name, plan.Changes)
	}
	if facts, ok := value.From(plan.Facts).(*value.Dict); ok {
		a.scope.item.act()
		a.keepFacts(facts, plan.BareFacts, o)
	}
	if plan.Postponed != nil {
		a.postpone(plan.Postponed)
	}
	if plan.Order != nil {
		a.play.hostOrder.Store(plan.Order)
	}
	if a.task.CheckOnly && a.check && o.status != event.Skipped {
		o.set("would_change", o.changed)
		o.status, o.changed, o.changes, o.message = event.OK, false, nil, c.message
	}
	return o
}

// mostPlans bounds how often a task plans again because something else changed what it had read.
const mostPlans = 10

// converge plans once, and predicts or applies that plan.
func (a *attempt) converge(ctx context.Context, c *call, module Module, arguments reflect.Value, o *outcome) (Plan, error) {
	defer c.visit.endTurn()
	plan, err := a.plan(ctx, c, module, arguments)
	switch {
	case err != nil:
	case a.check:
		err = a.predict(ctx, c, plan, o)
	case plan.Deferred != nil:
		err = plan.Deferred
	case module.steers || !plan.alters() || a.scope.item.isEarly():
		err = a.apply(ctx, c, plan, o)
	default:
		err = a.applySafely(ctx, c, plan, o)
	}
	return plan, err
}

func (a *attempt) arguments(c *call, module Module) (reflect.Value, error) {
	task := cmp.Or(a.bound, a.task)
	given, err := task.Arguments(a.scope.env())
	if err != nil {
		return reflect.Value{}, err
	}
	for name, v := range given.All() {
		if field := module.args.Field(value.Text(name)); field != nil && field.Secret {
			a.play.secrets.AddAll(v)
		}
	}
	a.given = given
	c.destination, _ = given.Get("dest")
	from := c
	if a.delegate == "localhost" { // it lends its connection, and has no settings
		from = a.callOn(a.scope, false)
	}
	return task.Args.Decode(given, hostSource{Reader{from}, module.variables})
}

// plan has the module plan again once it has the lock and its turn, if another run or task may just have
// changed the machine.
func (a *attempt) plan(ctx context.Context, c *call, module Module, arguments reflect.Value) (Plan, error) {
	began := time.Now()
	plan, err := module.plan(ctx, Reader{c}, arguments)
	if a.planned.Store(true); a.reused.Swap(false) && !a.check && (err != nil || plan.Deferred != nil || plan.alters()) {
		plan, err = module.plan(ctx, Reader{c}, arguments)
	}
	item, found := a.scope.item, finding{}
	if err == nil && item.isEarly() {
		found = a.findingOf(plan)
	}
	if dropped := item.await(found); dropped != nil || item.isEarly() {
		return plan, dropped
	}
	if a.outdated.Swap(false) {
		a.play.recent.suspend()()
		item.act()
		plan, err = module.plan(ctx, Reader{c}, arguments)
	}
	if err != nil || a.check || plan.Deferred != nil || len(plan.Changes) == 0 || module.steers {
		return plan, err
	}
	item.act()
	if !plan.alters() {
		return plan, nil
	}
	if inBackground := a.job != nil && !a.job.awaited; plan.takesTurn() && !inBackground {
		c.visit.askForTurn()
	}
	var locked, changed time.Time
	if c.visit.touched.Load() {
		if locked, err = c.lock(ctx); err == nil {
			changed, err = c.takeTurn(ctx)
		}
	}
	if stale := locked.After(began) || changed.After(began); err != nil || !stale {
		return plan, err
	}
	return module.plan(ctx, Reader{c}, arguments)
}

func (p Plan) alters() bool {
	return slices.ContainsFunc(p.Changes, func(change Change) bool { return !change.Passive })
}

func (a *attempt) predict(ctx context.Context, c *call, plan Plan, o *outcome) error {
	for _, change := range plan.Changes {
		if change.Opaque {
			o.status, o.message = event.Skipped, "only a real run can tell what this changes"
		}
		if !change.Passive {
			o.changes = append(o.changes, a.describe(change))
		}
	}
	o.changed = len(o.changes) > 0 && o.status != event.Skipped
	if a.onlyReads && !a.disruptive {
		o.changes = nil
	}
	if plan.Deferred != nil {
		o.status, o.message = event.Deferred, "depends on an earlier change: "+plan.Deferred.Error()
	}
	if disruptions := a.disruptions(plan); len(disruptions) > 0 {
		a.scope.item.act() // the guard may read from several goroutines
		if err := a.play.Guard.Check(ctx, Reader{c}, disruptions); err != nil {
			o.unjudged = true
			return err
		}
	}
	return nil
}

// applySafely puts the guard and the record of pending handlers around a plan, and sees it
// through even if the run is interrupted.
func (a *attempt) applySafely(ctx context.Context, c *call, plan Plan, o *outcome) (err error) {
	finishing, cancel := a.play.outlastInterrupt(ctx)
	defer cancel()
	if a.interruptsServices(plan) {
		if err := c.writer().Lock(ctx); err != nil {
			o.unjudged = true
			return err
		}
	}
	if disruptions := a.disruptions(plan); len(disruptions) > 0 {
		release, refusal := a.play.Guard.Acquire(ctx, c.writer(), disruptions)
		if refusal != nil {
			o.unjudged = true
			return refusal
		}
		if release != nil {
			defer func() {
				if unhealthy := release(finishing, err); unhealthy != nil {
					err, o.unjudged = errors.Join(err, unhealthy), true
				}
			}()
		}
	}
	if err = context.Cause(ctx); err == nil {
		err = a.promise(finishing, c)
	}
	if err != nil {
		o.unjudged = true
		return err
	}
	return a.apply(finishing, c, plan, o)
}

// outlastInterrupt keeps ctx's values and deadline, but ends only with the run's own context.
func (r *run) outlastInterrupt(ctx context.Context) (context.Context, func()) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop, expire := context.AfterFunc(r.unstoppable, cancel), func() {}
	if deadline, ok := ctx.Deadline(); ok {
		lasting, expire = context.WithDeadline(lasting, deadline)
	}
	return lasting, func() { stop(); expire(); cancel() }
}

func (a *attempt) apply(ctx context.Context, c *call, plan Plan, o *outcome) error {
	if len(plan.Changes) > 0 {
		defer a.play.recent.suspend()()
	}
	if a.job != nil && a.job.detaches {
		c.detaching = true
		defer func() { c.detaching = false }()
	} else if a.job != nil {
		a.job.begin()
	}
	for _, change := range plan.Changes {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		Progress(ctx, "%s", change.Summary)
		applying := c
		if change.Brief {
			brief := *c
			brief.brief, applying = &briefChange{found: a.findingOf(plan), afterwards: change.Afterwards}, &brief
		}
		err := change.Apply(ctx, applying.writer())
		if change.Disrupts.Action == Reboot {
			c.doubtLock()
		}
		unchanged := errors.Is(err, ErrUnchanged)
		// A command that fails has run all the same.
		if !change.Passive && !unchanged && (err == nil || change.Opaque && !lockedOut(err)) {
			o.changed, o.changes = true, append(o.changes, a.describe(change))
		}
		if err != nil && !unchanged {
			return err
		}
	}
	return nil
}

func (a *attempt) describe(change Change) event.Change {
	described := event.Change{Summary: change.Summary, Disrupts: a.disruption(change).String(), Opaque: change.Opaque}
	if a.diff && change.Before != change.After {
		// Masked before the diff cuts a secret of several lines apart.
		before, after := a.play.secrets.Text(change.Before), a.play.secrets.Text(change.After)
		if change.Path == "" {
			before, after = withLineEnd(before), withLineEnd(after)
		}
		described.Diff = mask.Replaced(udiff.Unified(strings.TrimSpace("before "+change.Path), strings.TrimSpace("after "+change.Path), before, after))
	}
	return described
}

func withLineEnd(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

func (a *attempt) keepFacts(facts *value.Dict, bare bool, o *outcome) {
	for _, h := range a.factHosts() {
		if h.facts.update(facts); bare {
			h.bareFacts.update(facts)
		}
	}
	if bare {
		o.set("ansible_facts", facts)
		return
	}
	prefixed := &value.Dict{}
	for name, fact := range facts.All() {
		prefixed.Set(factname.Variable(value.Text(name)), fact)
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
