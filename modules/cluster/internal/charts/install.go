package charts

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

// Install is a release as it should be.
type Install struct {
	Name, Namespace string
	CreateNamespace bool
	Source          Source
	Values          helm.Values
	// Adopt takes over objects that exist outside the release.
	Adopt   bool
	Rewrite helm.Rewrite
	Reuse   Reuse
	// Force makes a revision even if nothing differs.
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
	Chart   *helm.Chart
	// Deferred names a namespace or a kind that nothing provides: see runner.Plan.
	Deferred error
	// Late means that the last change renders the chart itself, after the others have made its CRDs.
	Late bool
}

// Plan keeps a deployed version that the source accepts, and gets the chart only if a revision is needed.
func (i Install) Plan(ctx context.Context, h runner.Reader, planner *manifests.Planner) (Planned, error) {
	release, err := helm.Read(ctx, planner.Client, i.Namespace, i.Name)
	if err != nil {
		return Planned{}, err
	}
	if _, err := release.History.Next(); err != nil {
		return Planned{}, fmt.Errorf("release %s: %w", i.Name, err)
	}
	if i.Reuse != ReuseNothing && release.Deployed != nil {
		i.Values = helm.Merge(release.Deployed.Values, i.Values)
	}
	var chart *helm.Chart
	source := i.Source.normal()
	if deployed := release.Deployed; deployed != nil && deployed.Chart.Name() == source.name() && source.accepts(deployed.Chart.Version()) {
		if !source.exact() {
			source.Version = deployed.Chart.Version()
		}
	} else if chart, err = source.Fetch(ctx, h); err != nil {
		return Planned{}, err
	}
	if !i.Force && i.matches(release, chart) {
		objects, whole, err := inPlace(ctx, planner.Client, release)
		if whole || err != nil {
			return Planned{Objects: objects, Chart: release.Deployed.Chart}, err
		}
	}
	if chart == nil {
		if chart, err = source.Fetch(ctx, h); err != nil {
			return Planned{}, err
		}
	}
	return i.planRevision(ctx, planner, release, chart)
}

// matches takes a nil chart for the deployed one.
func (i Install) matches(release *helm.Release, chart *helm.Chart) bool {
	if release.Deployed == nil {
		return false
	}
	have := release.Deployed.Chart
	if chart == nil {
		chart = have
	}
	return chart.Name() == have.Name() && chart.Content() == have.Content() && release.Matches(chart.Version(), i.Values) &&
		release.Deployed.RewriteID == i.Rewrite.ID
}

// Locate names a revision's objects, with their namespaces settled. A nil revision has none.
func Locate(client *kubeapi.Client, namespace string, revision *helm.Content) ([]*manifests.Object, []manifests.Ref, error) {
	if revision == nil {
		return nil, nil, nil
	}
	objects, err := manifests.Parse(revision.Manifest)
	if err != nil {
		return nil, nil, fmt.Errorf("read Secret %s: %w", revision.Secret, err)
	}
	refs, err := (&manifests.Planner{Client: client, Namespace: namespace}).Locate(objects)
	return objects, refs, err
}

// Lasting leaves out the objects that may end and vanish by themselves.
func Lasting(refs []manifests.Ref) []manifests.Ref {
	return slices.DeleteFunc(slices.Clone(refs), func(r manifests.Ref) bool { return r.Kind == "Job" || r.Kind == "Pod" })
}

// inPlace returns the deployed revision's objects, and whether the cluster still has all of them.
func inPlace(ctx context.Context, client *kubeapi.Client, release *helm.Release) (objects []*manifests.Object, whole bool, err error) {
	objects, refs, err := Locate(client, release.Namespace, release.Deployed)
	if err != nil {
		return nil, false, err
	}
	live, err := manifests.Existing(ctx, client.Catalog(), Lasting(refs))
	return objects, len(live) == len(Lasting(refs)), err
}

func (i Install) planRevision(ctx context.Context, planner *manifests.Planner, release *helm.Release, chart *helm.Chart) (Planned, error) {
	if err := chart.Validate(i.Values); err != nil {
		return Planned{}, err
	}
	planned, err := i.planPrerequisites(ctx, planner, chart)
	if err != nil {
		return Planned{}, err
	}
	deployment := helm.Deployment{Chart: chart, Values: i.Values, Adopt: i.Adopt, Rewrite: i.Rewrite,
		KeepDefaults: i.Reuse == ReuseDefaultsToo, Force: i.Force}
	change, objects, err := release.Deploy(ctx, deployment)
	switch {
	case err == nil:
	case !strings.Contains(err.Error(), "no matches for kind"): // Helm keeps only the text
		return Planned{}, err
	case planner.Expects(func(r manifests.Ref) bool { return r.Kind == "CustomResourceDefinition" }):
		planned.Late = true
		change = steps.Later(fmt.Sprintf("deploy release %s %s, once its CRDs exist", i.Name, chart.Version()), func(ctx context.Context, _ runner.Reader) ([]runner.Change, error) {
			late, _, err := release.Deploy(ctx, deployment)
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
func (i Install) planPrerequisites(ctx context.Context, planner *manifests.Planner, chart *helm.Chart) (Planned, error) {
	objects, err := chart.CRDs(i.Values)
	if err != nil {
		return Planned{}, err
	}
	planned, namespace := Planned{Chart: chart}, manifests.Ref{Kind: "Namespace", Name: i.Namespace}
	live, err := namespace.Get(ctx, planner.Client.Catalog())
	switch {
	case kubeapi.Refused(err): // an account may be confined to the namespace
	case err != nil:
		return Planned{}, kubeapi.Explain(err, "read %s", namespace)
	case live != nil || planner.Expects(func(r manifests.Ref) bool { return r == namespace }):
	case i.CreateNamespace:
		objects = append(objects, namespace.Object("v1"))
	default:
		planned.Deferred = runner.Hint(fmt.Errorf("there is no namespace %s", i.Namespace), "set create_namespace, or create it first")
	}
	prerequisites, err := planner.Plan(ctx, objects)
	planned.Changes = prerequisites.Changes
	return planned, err
}

// Wait is a passive change that waits until the objects of the deployed revision are ready.
func (i Install) Wait(client *kubeapi.Client, timeout time.Duration) runner.Change {
	what := "release " + i.Name + " to be ready"
	return steps.Passive("wait for "+what, func(ctx context.Context) error {
		release, err := helm.Read(ctx, client, i.Namespace, i.Name)
		if err != nil {
			return err
		}
		if release.Deployed == nil {
			return fmt.Errorf("release %s is not deployed", i.Name)
		}
		_, refs, err := Locate(client, i.Namespace, release.Deployed)
		if err != nil {
			return err
		}
		return manifests.Await(ctx, client, timeout, what, manifests.Ready, Lasting(refs)...)
	})
}
