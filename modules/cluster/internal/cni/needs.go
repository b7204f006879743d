package cni

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/images"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

func (a ciliumArgs) Gather(ctx context.Context, h runner.Reader, l *needs.List) error {
	table, tableErr := l.Table(ctx, h, a.Versions)
	a.Artifacts = l.Source
	s, err := a.situation(ctx, h, table, observed{})
	if err := cmp.Or(tableErr, err); err != nil {
		return err
	}
	// No image depends on the API's address, which only the server could tell.
	s.firstServer = func() (cluster.Endpoint, error) { return cluster.Endpoint{Host: "192.0.2.1"}, nil }
	values, _, err := s.values()
	if err != nil {
		return err
	}
	_, gatewayErr := s.planGateway(ctx, h, table, observed{}, values)
	objects, err := helm.Deployment{Name: ciliumRelease, Namespace: ciliumNamespace, Source: s.chartSource(), Values: values}.Gather(ctx, h, l)
	images.Policy{}.Gather(l, objects, l.All)
	return errors.Join(gatewayErr, err)
}

// refuseUnbundled sees what the inventory cannot tell: a version that is kept, and values that were inherited.
func (s situation) refuseUnbundled(ctx context.Context, h runner.Reader, objects []*kubeapi.Object) error {
	return images.RefuseUnbundled(ctx, h, s.args.Artifacts, images.Policy{}.Used(objects)...)
}

func (a calicoArgs) Gather(ctx context.Context, h runner.Reader, l *needs.List) error {
	table, tableErr := l.Table(ctx, h, a.Versions)
	version, err := a.chooseVersion(table, runningCalico{})
	if err := cmp.Or(tableErr, err); err != nil {
		return err
	}
	objects, err := fetchCalico(ctx, h, l.Source, version, true)
	images.Policy{}.Gather(l, objects, l.All)
	for _, image := range a.operatorImages(version) {
		l.AddImage(image, l.All, false)
	}
	if version.Compare(firstUnknownCalico) >= 0 {
		l.Lacks("any image that is new in Calico %s, whose operator has their names compiled in: add it to bundle_images", version.Line())
	}
	return err
}

var firstUnknownCalico = versions.Version{Major: 3, Minor: 33}

// operatorImages are those that the operator starts. No manifest names them.
func (a calicoArgs) operatorImages(version versions.Version) []string {
	components := []string{"cni", "csi", "kube-controllers", "node", "node-driver-registrar", "pod2daemon-flexvol", "typha"}
	if a.APIServer {
		components = append(components, "apiserver")
	}
	if a.Whisker {
		components = append(components, "goldmane", "whisker", "whisker-backend")
	}
	setting := func(name, standard string) string {
		text, _ := a.overrides()[name].(string)
		return cmp.Or(strings.TrimSuffix(text, "UseDefault"), standard)
	}
	registry := "quay.io"
	if version.Line() == oldestCalico.Line() {
		registry = "docker.io"
	}
	for i, component := range components {
		components[i] = path.Join(setting("registry", registry), setting("imagePath", "calico"), setting("imagePrefix", "")+component) + ":" + version.String()
	}
	return components
}
