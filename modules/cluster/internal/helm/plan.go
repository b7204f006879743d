package helm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

// Deployment is a release as it should be.
type Deployment struct {
	Name, Namespace string
	CreateNamespace bool
	// Plan and Gather get Chart from Source. The other calls need Chart itself.
	Source Source
	Chart  *Chart
	Values Values
	// Adopt takes over objects that exist outside the release, which are otherwise an error.
	Adopt   bool
	Rewrite Rewrite
	Reuse   Reuse
	// Force makes a revision even if nothing differs, and replaces the objects of a release that is not
	// applied on the server's side. The others always win conflicts.
	Force bool
}

// Reuse is what an upgrade takes over from the deployed revision.
type Reuse int

// Each takes over more than the one before.
const (
	ReuseNothing     Reuse = iota
	ReuseValues            // they go under the given ones
	ReuseDefaultsToo       // those of the deployed chart replace the new chart's
)

// Planned is what makes a release so.
type Planned struct {
	Changes []runner.Change
	// Objects are the release's, as rendered. There are none if it cannot be rendered before its CRDs exist.
	Objects []*manifests.Object
	// CRDs are those of the chart's crds folder, if a revision is planned.
	CRDs  []*manifests.Object
	Chart *Chart
	// Deferred names a namespace or a kind that nothing provides: see runner.Plan.
	Deferred error
	// Late means that the last change renders the chart itself, after the others have made its CRDs.
	Late bool
}

// Plan keeps a deployed version that the source accepts, and gets the chart only if a revision is needed.
func (d Deployment) Plan(ctx context.Context, h runner.Reader, planner *manifests.Planner, release *Release) (_ Planned, err error) {
	if _, err := release.History.Next(); err != nil {
		return Planned{}, fmt.Errorf("release %s: %w", d.Name, err)
	}
	source, deployed := d.Source.normal(), release.Deployed
	if d.Reuse != ReuseNothing && deployed != nil {
		d.Values = Merge(deployed.Stored.Config, d.Values)
	}
	if deployed != nil && deployed.Chart.Name == source.name() && source.accepts(deployed.Chart.Version) {
		if !source.exact() {
			source.Version = deployed.Chart.Version
		}
	} else if d.Chart, err = source.Fetch(ctx, h); err != nil {
		return Planned{}, err
	}
	if !d.Force && deployed != nil && d.matches(release) {
		objects, refs, err := release.Locate(deployed)
		live, readErr := manifests.Existing(ctx, planner.Client.Catalog(), Lasting(refs))
		if err := cmp.Or(err, readErr); err != nil || len(live) == len(Lasting(refs)) {
			return Planned{Objects: objects, Chart: deployed.Chart}, err
		}
	}
	if d.Chart == nil {
		if d.Chart, err = source.Fetch(ctx, h); err != nil {
			return Planned{}, err
		}
	}
	return d.planRevision(ctx, planner, release)
}

// matches takes a nil chart for the deployed one.
func (d Deployment) matches(release *Release) bool {
	have, want := release.Deployed.Chart, cmp.Or(d.Chart, release.Deployed.Chart)
	return want.Name == have.Name && want.Annotations[contentAnnotation] == have.Annotations[contentAnnotation] &&
		release.Current(want.Version) && d.Values.Equal(release.Deployed.Stored.Config) && d.Rewrite.made(release.Deployed)
}

// Locate names a revision's objects, with their namespaces settled. A nil revision has none.
func (r *Release) Locate(revision *Content) ([]*manifests.Object, []manifests.Ref, error) {
	if revision == nil {
		return nil, nil, nil
	}
	objects, err := manifests.Parse(revision.Stored.Manifest)
	if err != nil {
		return nil, nil, fmt.Errorf("read Secret %s: %w", revision.Secret, err)
	}
	refs, err := (&manifests.Planner{Client: r.client, Namespace: r.Namespace}).Locate(objects)
	return objects, refs, err
}

// Lasting leaves out the objects that may end and vanish by themselves.
func Lasting(refs []manifests.Ref) []manifests.Ref {
	return slices.DeleteFunc(slices.Clone(refs), func(r manifests.Ref) bool { return r.Kind == "Job" || r.Kind == "Pod" })
}

func (d Deployment) planRevision(ctx context.Context, planner *manifests.Planner, release *Release) (Planned, error) {
	if err := d.Chart.Validate(d.Values); err != nil {
		return Planned{}, err
	}
	planned, err := d.planPrerequisites(ctx, planner)
	if err != nil {
		return Planned{}, err
	}
	change, objects, err := release.Deploy(ctx, d)
	switch {
	case err == nil:
	case !strings.Contains(err.Error(), "no matches for kind"): // Helm keeps only the text
		return Planned{}, err
	case planner.Expects(func(r manifests.Ref) bool { return r.Kind == "CustomResourceDefinition" }):
		planned.Late = true
		change = steps.Later(fmt.Sprintf("deploy release %s %s, once its CRDs exist", d.Name, d.Chart.Version), func(ctx context.Context, _ runner.Reader) ([]runner.Change, error) {
			late, _, err := release.Deploy(ctx, d)
			return []runner.Change{late}, err
		})
	default:
		planned.Deferred = err
		return planned, nil
	}
	planner.Expect(objects...)
	planned.Changes, planned.Objects = append(planned.Changes, change), objects
	return planned, nil
}

// planPrerequisites also upgrades the CRDs in a chart's crds folder, which Helm would only create.
func (d Deployment) planPrerequisites(ctx context.Context, planner *manifests.Planner) (Planned, error) {
	objects, err := d.Chart.crds(d.Values)
	if err != nil {
		return Planned{}, err
	}
	planned, namespace := Planned{Chart: d.Chart, CRDs: objects}, manifests.Ref{Kind: "Namespace", Name: d.Namespace}
	live, err := namespace.Get(ctx, planner.Client.Catalog())
	switch {
	case kubeapi.Refused(err): // an account may be confined to the namespace
	case err != nil:
		return Planned{}, kubeapi.Explain(err, "read %s", namespace)
	case live != nil || planner.Expects(func(r manifests.Ref) bool { return r == namespace }):
	case d.CreateNamespace:
		objects = append(objects, namespace.Object("v1"))
	default:
		planned.Deferred = runner.Hint(fmt.Errorf("there is no namespace %s", d.Namespace), "set create_namespace, or create it first")
	}
	prerequisites, err := planner.Plan(ctx, objects)
	planned.Changes = prerequisites.Changes
	return planned, err
}

// Wait is a passive change that waits until the objects of the deployed revision are ready.
func (d Deployment) Wait(client *kubeapi.Client, timeout time.Duration) runner.Change {
	what := "release " + d.Name + " to be ready"
	return steps.Passive("wait for "+what, func(ctx context.Context) error {
		release, err := Read(ctx, client, d.Namespace, d.Name)
		if err != nil {
			return err
		}
		if release.Deployed == nil {
			return fmt.Errorf("release %s is not deployed", d.Name)
		}
		_, refs, err := release.Locate(release.Deployed)
		if err != nil {
			return err
		}
		return manifests.Await(ctx, client, timeout, what, manifests.Ready, Lasting(refs)...)
	})
}
