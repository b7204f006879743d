package helm

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
)

// Archive is the chart as it was published.
func (c *Chart) Archive() []byte { return c.archive }

// Render gives the objects of a first install and of its hooks, but for tests, without a cluster.
// kubernetes is that cluster's version, or "" for Helm's default.
func (d Deployment) Render(ctx context.Context, namespace, name, kubernetes string) ([]*kubeapi.Object, error) {
	made, err := d.render(ctx, namespace, name, kubernetes, nil, false)
	// A chart may insist on an API that only the real cluster has.
	if asked := askedAPIs(d.Chart.loaded); err != nil && len(asked) > 0 {
		made, err = d.render(ctx, namespace, name, kubernetes, asked, false)
	}
	if err != nil {
		return nil, fmt.Errorf("render chart %s %s: %w", d.Chart.Name(), d.Chart.Version(), err)
	}
	manifest := made.Manifest
	for _, hook := range made.Hooks {
		if !slices.Contains(hook.Events, releasev1.HookTest) {
			manifest += "\n---\n" + hook.Manifest
		}
	}
	return manifests.Decode(manifest)
}

// Document is one of the YAML documents that a chart renders.
type Document struct {
	// Source is its template's path, starting with the chart's name.
	Source string
	// Text starts with a comment that names Source.
	Text string
}

// Template gives what "helm template" prints.
func (d Deployment) Template(ctx context.Context, namespace, name string, crds, hooks bool) ([]Document, error) {
	made, err := d.render(ctx, namespace, name, "", nil, crds)
	if err != nil {
		return nil, fmt.Errorf("render chart %s %s: %w", d.Chart.Name(), d.Chart.Version(), err)
	}
	const heading = "# Source: "
	var documents []Document
	for _, text := range strings.Split("\n"+strings.TrimSpace(made.Manifest), "\n---\n"+heading)[1:] {
		source, _, _ := strings.Cut(text, "\n")
		documents = append(documents, Document{source, heading + text})
	}
	for _, hook := range made.Hooks {
		if hooks {
			documents = append(documents, Document{hook.Path, heading + hook.Path + "\n" + hook.Manifest})
		}
	}
	return documents, nil
}

func (d Deployment) render(ctx context.Context, namespace, name, kubernetes string, apis []string, crds bool) (*releasev1.Release, error) {
	chart, err := LoadChart(d.Chart.archive) // Helm edits the chart and the values that it is given
	if err != nil {
		return nil, err
	}
	install := action.NewInstall(action.NewConfiguration())
	install.ReleaseName, install.Namespace, install.DryRunStrategy = name, namespace, action.DryRunClient
	install.APIVersions, install.PostRenderer, install.IncludeCRDs = apis, d.Rewrite.renderer(), crds
	if kubernetes != "" {
		if install.KubeVersion, err = common.ParseKubeVersion(kubernetes); err != nil {
			return nil, err
		}
	}
	return asRevision(install.RunWithContext(ctx, chart.loaded, Merge(d.Values)))
}

var asksForAPI = regexp.MustCompile(`APIVersions\.Has +"([^"]+)"`)

func askedAPIs(chart *chartv2.Chart) (apis []string) {
	for _, template := range chart.Templates {
		for _, m := range asksForAPI.FindAllSubmatch(template.Data, -1) {
			apis = append(apis, string(m[1]))
		}
	}
	for _, subchart := range chart.Dependencies() {
		apis = append(apis, askedAPIs(subchart)...)
	}
	return apis
}
