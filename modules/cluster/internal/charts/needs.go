package charts

import (
	"context"

	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/modules/internal/download"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

// Gather lists the chart, and returns the objects that it makes.
func (i Install) Gather(ctx context.Context, h runner.Reader, l *needs.List) ([]*manifests.Object, error) {
	source := i.Source.normal()
	source.Artifacts = l.Source
	chart, err := source.Fetch(ctx, h)
	if err != nil {
		return nil, err
	}
	switch {
	case source.name() != "" && source.exact():
		l.Source.Keep(source.file(), chart.Archive())
	case source.name() != "":
		return nil, errInexact
	case source.inRegistry() || download.IsURL(source.Ref):
		l.Lacks("the chart %s, which is given by its address: put its archive in the project", httpclient.Brief(source.Ref))
	}
	kubernetes := ""
	if !l.Kubernetes.IsZero() {
		kubernetes = l.Kubernetes.String()
	}
	return helm.Deployment{Chart: chart, Values: i.Values, Rewrite: i.Rewrite}.Render(ctx, i.Namespace, i.Name, kubernetes)
}
