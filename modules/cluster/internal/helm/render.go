package helm

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/modules/internal/download"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

// Gather lists the chart, and returns the objects of a first install and of its hooks, but for tests.
func (d Deployment) Gather(ctx context.Context, h runner.Reader, l *needs.List) (objects []*kubeapi.Object, err error) {
	source := d.Source.normal()
	source.Artifacts = l.Source
	switch d.Chart, err = source.Fetch(ctx, h); {
	case err != nil:
		return nil, err
	case source.name() != "" && source.exact():
		l.Source.Keep(source.file(), d.Chart.archive)
	case source.name() != "":
		return nil, errInexact
	case source.inRegistry() || download.IsURL(source.Ref):
		l.Lacks("the chart %s, which is given by its address: put its archive in the project", httpclient.Brief(source.Ref))
	}
	made, err := d.render(ctx, l.Kubernetes.Text(), nil, false)
	// A chart may insist on an API that only the real cluster has.
	if asked := askedAPIs(d.Chart.loaded); err != nil && len(asked) > 0 {
		made, err = d.render(ctx, l.Kubernetes.Text(), asked, false)
	}
	if err != nil {
		return nil, err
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
func (d Deployment) Template(ctx context.Context, crds, hooks bool) ([]Document, error) {
	made, err := d.render(ctx, "", nil, crds)
	if err != nil {
		return nil, err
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

// render needs no cluster. kubernetes is a cluster's version, or "" for Helm's default.
func (d Deployment) render(ctx context.Context, kubernetes string, apis []string, crds bool) (*releasev1.Release, error) {
	chart, err := d.Chart.reload()
	if err != nil {
		return nil, err
	}
	install := action.NewInstall(action.NewConfiguration())
	install.ReleaseName, install.Namespace, install.DryRunStrategy = d.Name, d.Namespace, action.DryRunClient
	install.APIVersions, install.PostRenderer, install.IncludeCRDs = apis, d.Rewrite.renderer(), crds
	if kubernetes != "" {
		if install.KubeVersion, err = common.ParseKubeVersion(kubernetes); err != nil {
			return nil, err
		}
	}
	made, err := asRevision(install.RunWithContext(ctx, chart.loaded, Merge(d.Values)))
	return made, diag.About("render chart "+chart.Name+" "+chart.Version, err)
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
