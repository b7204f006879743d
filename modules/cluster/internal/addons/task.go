package addons

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner"
)

// task is one call of the module.
type task struct {
	addonsArgs
	selection
	h       runner.Reader
	client  *kubeapi.Client
	records map[string]record
	warned  sync.Map

	mu       sync.Mutex
	installs map[string]installation
}

func planAddons(ctx context.Context, h runner.Reader, a addonsArgs) (runner.Plan, error) {
	if a.Addons == nil && len(a.Implied)+len(a.Only) == 0 {
		return runner.Plan{}, nil
	}
	local := catalog(h.PlaybookPath(a.Folder))
	if _, err := a.choose(local, nil); err != nil {
		return runner.Plan{}, err
	}
	client, nodes, err := a.ListNodes(ctx, h)
	if err != nil {
		return kubeapi.Defer(err)
	}
	t := &task{addonsArgs: a, h: h, client: client, installs: map[string]installation{}}
	if t.selection, err = a.choose(local, kubeapi.Architectures(nodes)); err != nil {
		return runner.Plan{}, err
	}
	if t.records, err = readRecords(ctx, client); err != nil {
		return runner.Plan{}, err
	}
	t.reportUntouched(local)
	if err := t.planInstallations(ctx); err != nil {
		return runner.Plan{}, err
	}
	return t.schedule(ctx)
}

// warn says each thing once, though an addon may be planned again.
func (t *task) warn(name, format string, args ...any) {
	message := "addon " + name + ": " + fmt.Sprintf(format, args...)
	if _, said := t.warned.LoadOrStore(message, true); !said {
		t.h.Warn("%s", message)
	}
}

func (t *task) reportUntouched(local catalog) {
	for _, name := range t.graph.order {
		switch a := t.addons[name]; {
		case a.skipped != "" && a.Enabled:
			t.warn(name, "skipped: %s", a.skipped)
		case a.absent() && !t.records[name].exists() && !slices.Contains(local.names(), name):
			t.warn(name, "it is neither installed nor known, so its entry does nothing")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.records)) {
		if t.records[name].Listed && t.addons[name] == nil && t.Only == nil {
			t.warn(name, "it is installed but no longer listed; to remove it, list it with state: absent")
		}
	}
}

// planInstallations finds what any addon would fail on, before one of them is written.
func (t *task) planInstallations(ctx context.Context) error {
	outcomes := t.graph.walk(func(name string) error {
		a := t.addons[name]
		if !a.applies() {
			return nil
		}
		var expected []*manifests.Object
		awaits := false
		for _, need := range t.graph.within(t.graph.needs[name]...).order {
			earlier := t.installation(need)
			expected, awaits = append(expected, earlier.coming...), awaits || earlier.mayAddKinds() || earlier.unknown != nil
		}
		in, err := t.planInstallation(ctx, a, t.records[name], expected)
		if err == nil && in.unknown != nil && !awaits && !in.mayAddKinds() {
			err = in.unknown
		}
		if err != nil {
			return err
		}
		return t.settle(name, in)
	})
	var findings []error
	for _, name := range t.graph.order {
		if _, blocked := errors.AsType[blockedError](outcomes[name]); !blocked {
			findings = append(findings, about(name, outcomes[name]))
		}
	}
	return errors.Join(findings...)
}

func (t *task) installation(name string) installation {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.installs[name]
}

// settle refuses an object that another addon has too: each run would undo the other's.
func (t *task) settle(name string, in installation) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for other, theirs := range t.installs {
		for _, ref := range in.refs {
			if other != name && ref.Kind != namespaceKind && slices.Contains(theirs.refs, ref) {
				return runner.Hint(fmt.Errorf("%s is also in the addon %s", ref, other), "keep it in one of them")
			}
		}
	}
	t.installs[name] = in
	return nil
}

// isWanted reports whether any addon is to have the object. Those that this task leaves alone keep what they have.
func (t *task) isWanted(ref manifests.Ref) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, in := range t.installs {
		if holds(ref, in.refs) {
			return true
		}
	}
	return t.isRecorded(ref, func(name string) bool {
		in, planned := t.installs[name]
		removed := slices.Contains(t.graph.order, name) && t.addons[name].absent() && t.addons[name].Enabled
		return !removed && (!planned || in.unknown != nil)
	})
}

func (t *task) isRecorded(ref manifests.Ref, counts func(name string) bool) bool {
	for name, r := range t.records {
		if counts(name) && holds(ref, r.Objects) {
			return true
		}
	}
	return false
}

// holds reports whether the object is one of these, or the namespace of one.
func holds(ref manifests.Ref, refs []manifests.Ref) bool {
	return slices.ContainsFunc(refs, func(r manifests.Ref) bool { return r == ref || ref.Kind == namespaceKind && r.Namespace == ref.Name })
}
