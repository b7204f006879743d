package k8s

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"sigs.k8s.io/yaml"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/modules/internal/charts"
	"example.com/runner/modules/internal/helm"
	"example.com/runner/modules/internal/kubeapi"
	"example.com/runner/modules/internal/manifests"
	"example.com/runner/runner"
)

type releaseArgs struct {
	kubeapi.Args
	Name            string        `yaml:"name" aliases:"release_name" required:"true" doc:"The release."`
	Namespace       string        `yaml:"namespace" aliases:"release_namespace" required:"true" doc:"The release's namespace."`
	State           string        `yaml:"state" aliases:"release_state" default:"present" choices:"present,absent" doc:"Whether the release is there."`
	ChartRef        string        `yaml:"chart_ref" doc:"A name in chart_repo_url, an oci:// reference, an archive's URL, or a folder or archive on the operator's machine."`
	ChartRepoURL    string        `yaml:"chart_repo_url" doc:"The chart repository."`
	ChartVersion    string        `yaml:"chart_version" doc:"An exact version, or a range such as ^1.2. A deployed version that fits stays. Default: the deployed one, else the newest."`
	RepoUsername    string        `yaml:"repo_username" doc:"For the repository or registry."`
	RepoPassword    string        `yaml:"repo_password" secret:"true" doc:"For the repository or registry."`
	PlainHTTP       bool          `yaml:"plain_http" doc:"Reach an OCI registry without TLS."`
	ArtifactSource  string        `yaml:"artifact_source" doc:"A URL or folder that replaces the repository or registry, laid out as CHART/VERSION/CHART-VERSION.tgz."`
	Values          *runner.Dict  `yaml:"values" aliases:"release_values" doc:"The chart's values, merged over values_files."`
	ValuesFiles     []string      `yaml:"values_files" split:"false" doc:"YAML files on the operator's machine. Later ones win."`
	CreateNamespace bool          `yaml:"create_namespace" doc:"Create the namespace if it is missing."`
	TakeOwnership   bool          `yaml:"take_ownership" doc:"Adopt objects that exist outside the release."`
	Wait            bool          `yaml:"wait" doc:"Wait until the release's objects are ready."`
	WaitTimeout     time.Duration `yaml:"wait_timeout" aliases:"timeout" default:"300" doc:"How many seconds to wait."`
	BinaryPath      string        `yaml:"binary_path" doc:"Accepted for Ansible's sake. Helm is built in."`
	UpdateRepoCache bool          `yaml:"update_repo_cache" doc:"Accepted for Ansible's sake. There is no cache that could be out of date."`
}

func (a releaseArgs) source() charts.Source {
	return charts.Source{Ref: a.ChartRef, Repository: a.ChartRepoURL, Version: a.ChartVersion, Username: a.RepoUsername, Password: a.RepoPassword,
		PlainHTTP: a.PlainHTTP, Artifacts: artifact.Args{ArtifactSource: a.ArtifactSource}}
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

func (a releaseArgs) values(h runner.Reader) (helm.Values, error) {
	var layers []helm.Values
	for _, name := range a.ValuesFiles {
		file, err := h.FindFile("files", name)
		if err != nil {
			return nil, err
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		var layer helm.Values
		if err := yaml.Unmarshal(text, &layer); err != nil {
			return nil, fmt.Errorf("%s is not a YAML mapping", file) // the parser's message may quote a password
		}
		layers = append(layers, layer)
	}
	given, _ := value.Plain(a.Values).(map[string]any)
	return helm.Merge(append(layers, given)...), nil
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
	if a.State == "absent" {
		return a.planRemoval(ctx, client)
	}
	install := charts.Install{Name: a.Name, Namespace: a.Namespace, CreateNamespace: a.CreateNamespace, Source: a.source(), Values: values, Adopt: a.TakeOwnership}
	planned, err := install.Plan(ctx, h, &manifests.Planner{Client: client})
	if err != nil {
		return runner.Plan{}, err
	}
	chart := planned.Chart
	for _, key := range chart.UnknownKeys(values) {
		if key.Nearest != "" { // many charts read keys in ways that cannot be seen, so only a near miss counts
			h.Warn("chart %s %s does not seem to know the key %s; did you mean %s?", chart.Name(), chart.Version(), key.Path, key.Nearest)
		}
	}
	plan := runner.Plan{Changes: planned.Changes, Deferred: planned.Deferred, Values: map[string]any{"status": map[string]string{
		"name": a.Name, "namespace": a.Namespace, "chart": chart.Name() + "-" + chart.Version(), "chart_version": chart.Version()}}}
	if a.Wait {
		plan.Add(install.Wait(client, a.WaitTimeout))
	}
	return plan, nil
}

func (a releaseArgs) planRemoval(ctx context.Context, client *kubeapi.Client) (runner.Plan, error) {
	release, err := helm.Read(ctx, client, a.Namespace, a.Name)
	if err != nil {
		return runner.Plan{}, err
	}
	var timeout time.Duration
	if a.Wait {
		timeout = a.WaitTimeout
	}
	changes, err := release.Uninstall(timeout)
	return runner.Plan{Changes: changes}, err
}
