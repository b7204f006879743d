package objects

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"

	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner"
)

type releaseInfoArgs struct {
	kubeapi.Args
	Name         string   `yaml:"name" aliases:"release_name" required:"true" doc:"The release."`
	Namespace    string   `yaml:"namespace" aliases:"release_namespace" required:"true" doc:"The release's namespace."`
	States       []string `yaml:"release_state" choices:"all,deployed,failed,pending,superseded,uninstalled,uninstalling" doc:"The states of its newest revision in which it counts. Default: deployed and failed."`
	GetAllValues bool     `yaml:"get_all_values" doc:"Return the chart's defaults too, under the given values."`
	BinaryPath   string   `yaml:"binary_path" doc:"Accepted for Ansible's sake. Helm is built in."`
}

type releaseStatus struct {
	Name          string           `yaml:"name"`
	Namespace     string           `yaml:"namespace"`
	Revision      string           `yaml:"revision"`
	Status        string           `yaml:"status"`
	Updated       string           `yaml:"updated"`
	Chart         string           `yaml:"chart"`
	AppVersion    string           `yaml:"app_version"`
	Values        map[string]any   `yaml:"values"`
	ReleaseValues map[string]any   `yaml:"release_values"`
	Manifest      []map[string]any `yaml:"manifest"`
	Hooks         []map[string]any `yaml:"hooks"`
	Notes         string           `yaml:"notes"`
}

func (a releaseInfoArgs) counts(status string) bool {
	state, _, _ := strings.Cut(status, "-") // pending-upgrade is pending
	if len(a.States) == 0 {
		return state == "deployed" || state == "failed"
	}
	return slices.Contains(a.States, "all") || slices.Contains(a.States, state)
}

func planReleaseInfo(ctx context.Context, h runner.Reader, a releaseInfoArgs, client *kubeapi.Client) (runner.Plan, error) {
	release, err := helm.Read(ctx, client, a.Namespace, a.Name)
	if err != nil || release.Newest == nil || !a.counts(string(release.Newest.Status)) {
		return runner.Plan{}, err
	}
	newest, values := release.Newest, manifests.Overlay(release.Newest.Stored.Config)
	if a.GetAllValues {
		if values, err = newest.AllValues(); err != nil {
			return runner.Plan{}, fmt.Errorf("release %s: %w", a.Name, err)
		}
	}
	status := releaseStatus{Name: a.Name, Namespace: a.Namespace, Revision: fmt.Sprint(newest.Number), Status: string(newest.Status),
		Updated: newest.Stored.Info.LastDeployed.String(), Chart: newest.Chart.Name + "-" + newest.Chart.Version, AppVersion: newest.Chart.AppVersion,
		Values: wholeNumbers(values)}
	if notes := newest.Stored.Info.Notes; notes != "" {
		status.Notes = "NOTES:\n" + notes + "\n" // as "helm get notes" prints them
	}
	status.ReleaseValues = status.Values
	var hooks strings.Builder
	for _, hook := range newest.Stored.Hooks {
		hooks.WriteString(hook.Manifest + "\n---\n")
	}
	if status.Manifest, err = returnedObjects(h, newest.Stored.Manifest); err == nil {
		status.Hooks, err = returnedObjects(h, hooks.String())
	}
	return runner.Plan{Values: map[string]any{"status": status}}, err
}

// wholeNumbers undoes Helm's storage, which reads every number back as a float.
func wholeNumbers(values map[string]any) map[string]any {
	text, _ := json.Marshal(values) // they came from JSON
	var whole map[string]any
	_ = json.Unmarshal(text, &whole)
	return whole
}

// returnedObjects reads a manifest, and masks the data of its Secrets.
func returnedObjects(h runner.Reader, manifest string) ([]map[string]any, error) {
	objects, err := manifests.Parse(manifest)
	var found infoValues
	found.set(h, objects)
	return found.Resources, err
}
