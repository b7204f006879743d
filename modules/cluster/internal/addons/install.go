package addons

import (
	"context"
	"errors"
	"slices"

	"k8s.io/client-go/kubernetes/scheme"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner"
)

// installation is the plan that gives one addon its objects.
type installation struct {
	changes []runner.Change
	// objects and refs are what it is to have, and coming those that the changes make or alter.
	objects, coming []*manifests.Object
	refs            []manifests.Ref
	// ready are the objects to wait for.
	ready []manifests.Ref
	// unknown, if set, is why the rest can be planned only after these changes and its dependencies'.
	unknown error
	// record is as it will be once the changes are applied.
	record record
}

// planInstallation plans as if the expected objects were there.
func (t *task) planInstallation(ctx context.Context, a *addon, have record, expected []*manifests.Object) (installation, error) {
	objects, err := a.plainObjects(ctx, t.h, t.Artifacts)
	if err != nil {
		return installation{}, err
	}
	planner := &manifests.Planner{Client: t.client, Namespace: a.definition.Namespace}
	planner.Expect(expected...)
	var in installation
	if err := in.addNamespace(ctx, planner, objects); err != nil {
		return in, err
	}
	// Custom resources may need the chart's CRDs, and its pods may need everything else.
	var custom []*manifests.Object
	if a.definition.Chart != nil {
		objects, custom = splitCustom(objects)
	}
	if err = in.addObjects(ctx, planner, objects); err == nil && in.unknown != nil && a.definition.Chart == nil {
		// Its own operator may register the kind.
		unknown := in.unknown
		objects, _ = splitCustom(objects)
		err = in.addObjects(ctx, planner, objects)
		in.unknown = unknown
	}
	if err != nil {
		return in, err
	}
	inherited, err := t.formerRelease(ctx, a, have)
	if err != nil {
		return in, err
	}
	want := record{Listed: a.listed}
	if a.definition.Chart != nil {
		before, err := t.addRelease(ctx, &in, planner, a, have)
		if err != nil {
			return in, err
		}
		inherited, want.ReleaseNamespace = append(inherited, before...), a.definition.Namespace
	}
	if in.unknown == nil {
		if err := in.addObjects(ctx, planner, custom); err != nil {
			return in, err
		}
	}
	in.record = want.having(have.Objects, inherited, in.refs)
	in.changes = append(writeRecord(t.client, a.Name, have, in.record), in.changes...)
	t.review(a, in.objects)
	return in, nil
}

func splitCustom(objects []*manifests.Object) (standard, custom []*manifests.Object) {
	for _, o := range objects {
		if scheme.Scheme.Recognizes(o.GroupVersionKind()) || o.GetKind() == crdKind {
			standard = append(standard, o)
		} else {
			custom = append(custom, o)
		}
	}
	return standard, custom
}

// mayAddKinds reports whether the cluster could serve more kinds than the plan shows, once its workloads run.
func (in installation) mayAddKinds() bool {
	return errors.Is(in.unknown, errCRDsFirst) || slices.ContainsFunc(in.refs, func(r manifests.Ref) bool { return r.Group == "apps" || r.Kind == "Job" })
}

// addNamespace makes the addon's namespace if nothing else does. Addons may share it, so none owns it.
func (in *installation) addNamespace(ctx context.Context, planner *manifests.Planner, objects []*manifests.Object) error {
	ref := manifests.Ref{Kind: namespaceKind, Name: planner.Namespace}
	if slices.Contains(manifests.Refs(objects...), ref) || planner.Expects(func(r manifests.Ref) bool { return r == ref }) {
		return nil
	}
	if live, err := ref.Get(ctx, planner.Client.Catalog()); live != nil || err != nil {
		return kubeapi.Explain(err, "read %s", ref)
	}
	// Another addon may make it first, and a merge leaves its labels alone.
	namespace := ref.Object("v1")
	planned, err := (&manifests.Planner{Client: planner.Client, Method: manifests.Merge}).Plan(ctx, []*manifests.Object{namespace})
	planner.Expect(namespace)
	in.coming, in.changes = append(in.coming, namespace), append(in.changes, planned.Changes...)
	return err
}

// addObjects adds nothing if one of them lacks its kind or its namespace.
func (in *installation) addObjects(ctx context.Context, planner *manifests.Planner, objects []*manifests.Object) error {
	planned, err := planner.Plan(ctx, objects)
	if in.unknown = planned.Deferred; err != nil || in.unknown != nil {
		return err
	}
	refs := manifests.Refs(planned.Objects...)
	in.changes, in.objects = append(in.changes, planned.Changes...), append(in.objects, objects...)
	in.refs, in.ready = append(in.refs, refs...), append(in.ready, refs...)
	for _, o := range planned.Objects {
		if ref := manifests.RefOf(o); planner.Expects(func(r manifests.Ref) bool { return r == ref }) {
			in.coming = append(in.coming, o)
		}
	}
	return nil
}

func alters(changes []runner.Change) bool {
	return slices.ContainsFunc(changes, func(c runner.Change) bool { return !c.Passive })
}
