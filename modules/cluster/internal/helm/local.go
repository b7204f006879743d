package helm

import (
	"crypto/sha256"
	"fmt"
	"slices"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner"
)

// contentAnnotation tells local charts of one version apart. It goes into the release with the chart,
// whose subcharts Helm does not store.
const contentAnnotation = "runner/content"

// LoadLocalChart reads a folder or an archive on the operator's machine.
func LoadLocalChart(path string) (*Chart, error) {
	setUpHelm()
	loaded, err := loader.Load(path)
	if err != nil {
		return nil, fmt.Errorf("%s is not a Helm chart: %w", path, err)
	}
	for _, dependency := range loaded.Metadata.Dependencies {
		if !slices.ContainsFunc(loaded.Dependencies(), func(subchart *chartv2.Chart) bool { return subchart.Name() == dependency.Name }) {
			return nil, runner.Hint(fmt.Errorf("chart %s lacks its dependency %s", loaded.Name(), dependency.Name), "put that chart's archive in its charts folder")
		}
	}
	digest := sha256.New()
	for _, file := range loaded.Raw {
		fmt.Fprintf(digest, "%q %q\n", file.Name, file.Data)
	}
	if loaded.Metadata.Annotations == nil {
		loaded.Metadata.Annotations = map[string]string{}
	}
	loaded.Metadata.Annotations[contentAnnotation] = fmt.Sprintf("%x", digest.Sum(nil))
	keepSchemasLocal(loaded)
	return &Chart{Metadata: loaded.Metadata, loaded: loaded, path: path}, nil
}

// crds are those in the crds folders of the chart and of the subcharts that values enable.
func (c *Chart) crds(values Values) ([]*manifests.Object, error) {
	fresh, err := c.reload()
	if err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependencies(fresh.loaded, map[string]any(Merge(values))); err != nil {
		return nil, fmt.Errorf("chart %s: %w", c.Name, err)
	}
	var manifest []byte
	for _, crd := range fresh.loaded.CRDObjects() {
		manifest = append(append(manifest, "\n---\n"...), crd.File.Data...)
	}
	return manifests.ParseNamed("the CRDs of chart "+c.Name, string(manifest))
}
