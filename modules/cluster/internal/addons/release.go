package addons

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/kube"

	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner"
)

var errCRDsFirst = errors.New("its chart uses CRDs that are still to be made")

// addRelease plans the addon's chart, and returns the objects that the release has so far.
func (t *task) addRelease(ctx context.Context, in *installation, planner *manifests.Planner, a *addon, have record) ([]manifests.Ref, error) {
	release, err := helm.Read(ctx, t.client, a.definition.Namespace, a.Name)
	if err != nil {
		return nil, err
	}
	if err := a.mayReplace(release, have); err != nil || in.unknown != nil {
		return nil, err
	}
	install := a.install(t.Artifacts)
	planned, err := install.Plan(ctx, t.h, planner, release)
	if err != nil && strings.Contains(err.Error(), "invalid ownership metadata") { // Helm keeps only the text
		return nil, runner.Hint(err, "remove the earlier install, or take it over with adopt: true")
	} else if in.unknown = planned.Deferred; err != nil || in.unknown != nil {
		return nil, err
	}
	for _, key := range planned.Chart.UnknownKeys(install.Values) {
		t.warn(a.Name, "its chart has no value %s%s", key.Path, key.Suggestion())
	}
	if planned.Late {
		// The revision waits for a second plan, which can tell what it drops.
		in.changes, in.unknown = append(in.changes, planned.Changes[:len(planned.Changes)-1]...), errCRDsFirst
		return nil, nil
	}
	refs, err := planner.Locate(planned.Objects)
	if err != nil {
		return nil, err
	}
	var before []manifests.Ref
	for _, revision := range slices.Compact([]*helm.Content{release.Deployed, release.Newest}) {
		_, located, err := release.Locate(revision)
		if err != nil {
			return nil, err
		}
		before = record{}.having(before, located).Objects
	}
	if alters(planned.Changes) {
		keep, err := t.keepFromHelm(ctx, slices.DeleteFunc(slices.Clone(before), func(r manifests.Ref) bool { return slices.Contains(refs, r) }))
		if err != nil {
			return nil, err
		}
		in.changes, in.coming = slices.Concat(in.changes, keep, planned.Changes), slices.Concat(in.coming, planned.CRDs, planned.Objects)
	}
	in.objects, in.refs = append(in.objects, planned.Objects...), append(in.refs, refs...)
	in.ready = append(in.ready, helm.Lasting(refs)...)
	return before, nil
}

// mayReplace guards a release against losing its values, or its version, to a mere name in a list.
func (a *addon) mayReplace(release *helm.Release, have record) error {
	if release.Newest == nil {
		return nil
	}
	if have.ReleaseNamespace != release.Namespace && !a.Adopt {
		return runner.Hint(fmt.Errorf("the Helm release %s/%s was not installed as an addon", release.Namespace, release.Name),
			"copy its values into the addon's, and set adopt: true")
	}
	wanted, err := semver.NewVersion(a.definition.Version)
	if err != nil || release.Deployed == nil || a.Version != "" {
		return nil
	}
	if running, err := semver.NewVersion(release.Deployed.Chart.Version); err == nil && running.GreaterThan(wanted) {
		return runner.Hint(fmt.Errorf("the cluster has chart %s, and %s would be a downgrade", running.Original(), wanted.Original()),
			"give the addon the version that you want")
	}
	return nil
}

// keepFromHelm marks what a revision drops. Helm would delete it at once, CRDs and volumes included.
func (t *task) keepFromHelm(ctx context.Context, dropped []manifests.Ref) ([]runner.Change, error) {
	existing, err := manifests.Existing(ctx, t.client.Catalog(), dropped)
	if err != nil {
		return nil, err
	}
	var marks []*manifests.Object
	for _, live := range existing {
		mark := manifests.RefOf(live).Object(live.GroupVersionKind().Version)
		mark.SetAnnotations(map[string]string{kube.ResourcePolicyAnno: kube.KeepPolicy})
		marks = append(marks, mark)
	}
	planned, err := (&manifests.Planner{Client: t.client, Method: manifests.Patch}).Plan(ctx, marks)
	return planned.Changes, err
}

// formerRelease names the revisions of a release that the addon has left, so that they can be pruned.
func (t *task) formerRelease(ctx context.Context, a *addon, have record) ([]manifests.Ref, error) {
	if have.ReleaseNamespace == "" || a.definition.Chart != nil && a.definition.Namespace == have.ReleaseNamespace {
		return nil, nil
	}
	release, err := helm.Read(ctx, t.client, have.ReleaseNamespace, a.Name)
	if err != nil {
		return nil, err
	}
	var refs []manifests.Ref
	for _, revision := range release.History {
		namespace, name, _ := strings.Cut(revision.Secret, "/")
		refs = append(refs, manifests.Ref{Kind: "Secret", Namespace: namespace, Name: name})
	}
	return refs, nil
}
