package addons

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/utils/ptr"

	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

// step is a change that we apply ourselves, because the engine would take one addon at a time and
// stop at the first failure. The engine is then told which steps were done.
type step struct {
	runner.Change
	addon string
	done  bool
}

type stepList []*step

func stepsOf(addon string, changes ...runner.Change) stepList {
	return lists.Map(changes, func(change runner.Change) *step { return &step{Change: change, addon: addon} })
}

func (s stepList) apply(ctx context.Context, h runner.Writer) error {
	for _, step := range s {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		runner.Progress(ctx, "%s: %s", step.addon, step.Summary)
		err := step.Apply(ctx, h)
		if step.done = err == nil; err != nil && !errors.Is(err, runner.ErrUnchanged) {
			return err
		}
	}
	return nil
}

// reports are the steps as the engine shows them.
func (s stepList) reports() (changes []runner.Change) {
	for _, step := range s {
		report := step.Change
		report.Summary = step.addon + ": " + step.Summary
		report.Apply = func(context.Context, runner.Writer) error {
			if !step.done {
				return runner.ErrUnchanged
			}
			return nil
		}
		changes = append(changes, report)
	}
	return changes
}

// result is what register gets for one addon.
type result struct {
	// State is planned in check mode, and then applied, absent, skipped or failed.
	State  string `yaml:"state"`
	Reason string `yaml:"reason,omitempty"`
}

// schedule installs along the graph, and only then cleans up: an object may have moved between addons.
func (t *task) schedule(ctx context.Context) (runner.Plan, error) {
	installs, cleanups, results := map[string]stepList{}, map[string]stepList{}, map[string]*result{}
	unsettled := slices.ContainsFunc(t.graph.order, func(name string) bool { return t.installs[name].unknown != nil })
	var all stepList
	var findings []error
	for _, name := range t.graph.order {
		a := t.addons[name]
		if results[name] = (&result{State: "planned"}); a.skipped != "" {
			*results[name] = result{"skipped", a.skipped}
			continue
		}
		cleanup, err := t.cleanupSteps(ctx, a, unsettled)
		installs[name], cleanups[name], findings = t.installSteps(a), cleanup, append(findings, about(name, err))
		all = append(all, installs[name]...)
	}
	for _, name := range slices.Backward(t.graph.order) {
		all = append(all, cleanups[name]...)
	}
	all = slices.DeleteFunc(all, func(s *step) bool { return s.Passive })
	reports := all.reports()
	var failure error
	var changes []runner.Change
	work := runner.Change{Summary: "apply the addons", Passive: true, Apply: func(ctx context.Context, h runner.Writer) error {
		outcomes := t.graph.walk(func(name string) error { return installs[name].apply(ctx, h) })
		for _, name := range slices.Backward(t.graph.order) {
			if outcomes[name] == nil {
				outcomes[name] = cleanups[name].apply(ctx, h)
			}
		}
		for i, s := range all {
			if !s.done { // the engine announces each change as it comes to it
				changes[1+i].Summary = s.addon + ": nothing more is done"
			}
		}
		failure = t.conclude(outcomes, results)
		return runner.ErrUnchanged
	}}
	conclusion := steps.Passive("apply the addons", func(context.Context) error { return failure })
	changes = slices.Concat([]runner.Change{work}, reports, []runner.Change{conclusion})
	return runner.Plan{Changes: changes, Values: map[string]map[string]*result{"addons": results}}, errors.Join(findings...)
}

func (t *task) conclude(outcomes map[string]error, results map[string]*result) error {
	var failures []error
	for _, name := range t.graph.order {
		a, err := t.addons[name], outcomes[name]
		switch _, blocked := errors.AsType[blockedError](err); {
		case a.skipped != "":
			continue
		case blocked:
			*results[name] = result{"skipped", err.Error()}
		case err != nil:
			*results[name] = result{"failed", err.Error()}
		case a.absent():
			results[name].State = "absent"
		default:
			results[name].State = "applied"
		}
		failures = append(failures, about(name, err))
	}
	return errors.Join(failures...)
}

func (t *task) installSteps(a *addon) stepList {
	if a.absent() {
		return nil
	}
	in := t.installs[a.Name]
	changes := slices.Clone(in.changes)
	if in.unknown != nil {
		changes = append(changes, runner.Change{Summary: "apply the rest, which cannot be planned yet: " + in.unknown.Error(),
			Apply: func(ctx context.Context, h runner.Writer) error { return t.applyTheRest(ctx, h, a) }})
	}
	dependedOn := slices.ContainsFunc(t.graph.order, func(name string) bool {
		return t.addons[name].skipped == "" && slices.Contains(t.graph.needs[name], a.Name)
	})
	if ptr.Deref(a.Wait, t.Wait) || dependedOn || t.prunes(a) {
		changes = append(changes, steps.Passive("wait until it is ready", func(ctx context.Context) error { return t.waitFor(ctx, a) }))
	}
	return stepsOf(a.Name, changes...)
}

func (t *task) waitFor(ctx context.Context, a *addon) error {
	return manifests.Await(ctx, t.client, cmp.Or(a.Timeout, t.Timeout), a.Name+" to be ready", manifests.Ready, t.installation(a.Name).ready...)
}

// applyTheRest plans again until nothing is unknown, or a round brings nothing new.
func (t *task) applyTheRest(ctx context.Context, h runner.Writer, a *addon) error {
	const rounds = 3 // the dependencies' kinds, the chart's CRDs, and those of its operator
	for range rounds {
		if !errors.Is(t.installation(a.Name).unknown, errCRDsFirst) {
			if err := t.waitFor(ctx, a); err != nil {
				return err
			}
		}
		in, err := t.planInstallation(ctx, a, t.installation(a.Name).record, nil)
		if err == nil && !alters(in.changes) {
			err = in.unknown
		}
		if err == nil {
			err = t.settle(a.Name, in)
		}
		if err == nil {
			err = stepsOf(a.Name, in.changes...).apply(ctx, h)
		}
		if err != nil || in.unknown == nil {
			return err
		}
	}
	return t.installation(a.Name).unknown
}

// cleanupSteps are put off while any addon is unsettled, since it may turn out to have the object.
func (t *task) cleanupSteps(ctx context.Context, a *addon, unsettled bool) (stepList, error) {
	plan := func(ctx context.Context, _ runner.Reader) ([]runner.Change, error) {
		if !a.absent() {
			return t.planCleanup(ctx, a, t.installation(a.Name))
		}
		have := t.records[a.Name]
		if !have.exists() {
			return nil, nil
		}
		revisions, err := t.formerRelease(ctx, a, have)
		if err != nil {
			return nil, err
		}
		return t.planCleanup(ctx, a, installation{record: have.having(have.Objects, revisions)})
	}
	var changes []runner.Change
	if t.installs[a.Name].unknown == nil {
		var err error
		if changes, err = plan(ctx, t.h); err != nil || !unsettled || len(changes) == 0 {
			return stepsOf(a.Name, changes...), err
		}
	}
	later := steps.Later("prune what it no longer has", plan)
	later.Passive = len(changes) == 0 && !t.prunes(a)
	return stepsOf(a.Name, later), nil
}
