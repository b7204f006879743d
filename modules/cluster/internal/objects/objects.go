package objects

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner"
)

type objectsArgs struct {
	kubeapi.Args
	definitionArgs
	waitingArgs
	State string `yaml:"state" default:"present" choices:"present,patched,absent" doc:"With patched, only the given fields of an object that exists are changed."`
	Apply *bool  `yaml:"apply" doc:"Use server-side apply, which removes the fields that an earlier task or run wrote and this one leaves out. With false they stay. Default: true for k8s, false for kubernetes.core.k8s."`
	Force bool   `yaml:"force" doc:"Replace the object, dropping the fields that others wrote."`
}

// waitingArgs are Ansible's.
type waitingArgs struct {
	Wait          bool          `yaml:"wait" doc:"Wait until the objects are ready, or gone if they are deleted."`
	WaitCondition *condition    `yaml:"wait_condition" doc:"With wait, the condition to wait for in place of readiness."`
	WaitTimeout   time.Duration `yaml:"wait_timeout" default:"120" doc:"How many seconds to wait."`
	WaitSleep     time.Duration `yaml:"wait_sleep" doc:"Accepted for Ansible's sake. Objects are read at least once a second."`
}

type condition struct {
	Type   string `yaml:"type" required:"true" doc:"Such as Available."`
	Status string `yaml:"status" default:"True" doc:"True, False or Unknown."`
	Reason string `yaml:"reason" doc:"The reason that it must have."`
}

func (c *condition) goal() manifests.Goal {
	if c == nil {
		return manifests.Ready
	}
	return manifests.Condition{Type: c.Type, Status: c.Status, Reason: c.Reason}.Met
}

func (a waitingArgs) check() error {
	if a.WaitCondition != nil && !a.Wait {
		return runner.Hint(errors.New("wait_condition is given, but wait is off"), "set wait to true")
	}
	return nil
}

func (a objectsArgs) Validate() error {
	if a.Force && a.State == "patched" {
		return errors.New("force replaces a whole object, which state patched must not")
	}
	return errors.Join(a.definitionArgs.check(), a.waitingArgs.check())
}

func (a objectsArgs) method() manifests.Method {
	switch {
	case a.State == "patched":
		return manifests.Patch
	case a.Force:
		return manifests.Replace
	case a.Apply != nil && !*a.Apply:
		return manifests.Merge
	}
	return manifests.Apply
}

// planObjectsAsAnsible merges by default: playbooks written for Ansible patch objects with partial
// definitions, which server-side apply would take for the whole.
func planObjectsAsAnsible(ctx context.Context, h runner.Reader, a objectsArgs) (runner.Plan, error) {
	if a.Apply == nil {
		a.Apply = new(false)
	}
	return planObjects(ctx, h, a)
}

func planObjects(ctx context.Context, h runner.Reader, a objectsArgs) (runner.Plan, error) {
	// What can be wrong without a cluster is found without one.
	objects, err := a.objects(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	client, err := a.Connect(ctx, h)
	if err != nil {
		return kubeapi.Defer(err)
	}
	if a.byNameAlone() {
		kind, err := findKind(client.Catalog(), a.APIVersion, a.Kind)
		switch {
		case errors.Is(err, errNotServed) && a.State == "absent":
			h.Warn("%v, so there is nothing to delete", err)
			return runner.Plan{}, nil
		case errors.Is(err, errNotServed):
			return runner.Plan{Deferred: err}, nil
		case err != nil:
			return runner.Plan{}, err
		}
		objects[0].SetGroupVersionKind(kind.GroupVersionKind)
	}
	planner := &manifests.Planner{Client: client, Namespace: a.Namespace, Method: a.method(), Timeout: a.WaitTimeout}
	if a.State == "absent" {
		return a.planDeletion(ctx, planner, objects)
	}
	if a.byNameAlone() && planner.Method == manifests.Apply {
		planner.Method = manifests.Merge // "it exists" must not undo what another task applied
	}
	planned, err := planner.Plan(ctx, objects)
	if err != nil {
		return runner.Plan{}, err
	}
	if planner.Method == manifests.Patch && len(planned.Objects) < len(objects) {
		h.Warn("%d of %d objects do not exist, and state patched creates none", len(objects)-len(planned.Objects), len(objects))
	}
	plan := runner.Plan{Changes: planned.Changes, Deferred: planned.Deferred, Values: results(planned.Objects)}
	if a.Wait {
		refs, goal := manifests.Refs(planned.Objects...), a.WaitCondition.goal()
		plan.Add(manifests.Wait(client, a.WaitTimeout, "the objects to be ready", func(live *manifests.Object) error {
			if live != nil {
				*planned.Objects[slices.Index(refs, manifests.RefOf(live))] = *live
			}
			return goal(live)
		}, refs...))
	}
	return plan, nil
}

func (a objectsArgs) planDeletion(ctx context.Context, planner *manifests.Planner, objects []*manifests.Object) (runner.Plan, error) {
	refs, err := planner.Locate(objects)
	if err != nil {
		return runner.Plan{}, err
	}
	changes, err := manifests.Delete(ctx, planner.Client, refs)
	if a.Wait {
		changes = append(changes, manifests.Wait(planner.Client, a.WaitTimeout, "the objects to be gone", manifests.Gone, refs...))
	}
	return runner.Plan{Changes: changes}, err
}

// results has Ansible's shape, and points at the fields so that it follows the changes. Of a
// Secret it has only the identity.
func results(objects []*manifests.Object) map[string]any {
	var all []map[string]any
	for _, o := range objects {
		fields := &o.Object
		if o.GetKind() == "Secret" {
			fields = &map[string]any{"apiVersion": o.GetAPIVersion(), "kind": o.GetKind(), "metadata": map[string]any{"name": o.GetName(), "namespace": o.GetNamespace()}}
		}
		all = append(all, map[string]any{"result": fields})
	}
	if len(all) == 1 {
		return all[0]
	}
	return map[string]any{"result": map[string]any{"results": all}}
}
