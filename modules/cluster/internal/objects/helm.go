package objects

import (
	"context"
	"errors"
	"fmt"
	"time"

	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner"
)

type releaseArgs struct {
	kubeapi.Args
	Name      string `yaml:"name" aliases:"release_name" required:"true" doc:"The release."`
	Namespace string `yaml:"namespace" aliases:"release_namespace" required:"true" doc:"The release's namespace."`
	State     string `yaml:"state" aliases:"release_state" default:"present" choices:"present,absent" doc:"Whether the release is there."`
	chartArgs
	CreateNamespace      bool          `yaml:"create_namespace" doc:"Create the namespace if it is missing."`
	TakeOwnership        bool          `yaml:"take_ownership" doc:"Adopt objects that exist outside the release."`
	Force                bool          `yaml:"force" doc:"Make a revision on every run, which undoes others' edits of what the chart sets."`
	ResetValues          bool          `yaml:"reset_values" default:"true" doc:"Forget the deployed values. If false, they stay when none are given."`
	ReuseValues          bool          `yaml:"reuse_values" doc:"With reset_values false, merge the given values over the deployed ones, and keep the deployed chart's defaults."`
	ResetThenReuseValues bool          `yaml:"reset_then_reuse_values" doc:"With reset_values false, merge the given values over the deployed ones."`
	Wait                 bool          `yaml:"wait" doc:"Wait until the release's objects are ready."`
	WaitTimeout          time.Duration `yaml:"wait_timeout" aliases:"timeout" default:"300" doc:"How many seconds to wait."`
}

func (a releaseArgs) Validate() error {
	if err := chartutil.ValidateReleaseName(a.Name); err != nil {
		return runner.Hint(fmt.Errorf("%q cannot name a release", a.Name), "use up to 53 lower-case letters, digits and dashes")
	}
	if a.State == "present" && a.ChartRef == "" {
		return errors.New("chart_ref is required unless state is absent")
	}
	return a.source().Validate()
}

// reuse follows the helm command's order of precedence.
func (a releaseArgs) reuse(given helm.Values) helm.Reuse {
	switch {
	case a.ResetValues:
	case a.ReuseValues:
		return helm.ReuseDefaultsToo
	case a.ResetThenReuseValues, len(given) == 0:
		return helm.ReuseValues
	}
	return helm.ReuseNothing
}

func planRelease(ctx context.Context, h runner.Reader, a releaseArgs) (runner.Plan, error) {
	values, err := a.values(h)
	if err != nil {
		return runner.Plan{}, err
	}
	client, err := a.Connect(ctx, h)
	if err != nil {
		return kubeapi.Defer(err)
	}
	release, err := helm.Read(ctx, client, a.Namespace, a.Name)
	if err != nil {
		return runner.Plan{}, err
	}
	if a.State == "absent" {
		changes, err := release.Uninstall(a.Wait, a.WaitTimeout)
		return runner.Plan{Changes: changes}, err
	}
	if a.ResetValues && (a.ReuseValues || a.ResetThenReuseValues) {
		h.Warn("the deployed values are not reused, since reset_values is true unless it is set")
	}
	source, unknown, err := a.source().Resolve(ctx, h)
	if unknown != nil || err != nil {
		return runner.Plan{Deferred: unknown}, err
	}
	install := helm.Deployment{Name: a.Name, Namespace: a.Namespace, CreateNamespace: a.CreateNamespace, Source: source, Values: values,
		Adopt: a.TakeOwnership, Reuse: a.reuse(values), Force: a.Force}
	planned, err := install.Plan(ctx, h, &manifests.Planner{Client: client}, release)
	if err != nil {
		return runner.Plan{}, err
	}
	chart := planned.Chart
	for _, key := range chart.UnknownKeys(values) {
		if key.Nearest != "" { // many charts read keys in ways that cannot be seen, so only a near miss counts
			h.Warn("chart %s %s does not seem to know the key %s%s", chart.Name, chart.Version, key.Path, key.Suggestion())
		}
	}
	plan := runner.Plan{Changes: planned.Changes, Deferred: planned.Deferred, Values: map[string]any{"status": map[string]string{
		"name": a.Name, "namespace": a.Namespace, "chart": chart.Name + "-" + chart.Version, "chart_version": chart.Version}}}
	if a.Wait {
		plan.Add(install.Wait(client, a.WaitTimeout))
	}
	return plan, nil
}
