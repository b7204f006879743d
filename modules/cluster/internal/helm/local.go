package helm

import (
	"crypto/sha256"
	"fmt"
	"os"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"example.com/runner/runner"
)

// contentAnnotation goes into the release with the chart, whose subcharts Helm does not store.
const contentAnnotation = "runner/content"

// LoadLocalChart reads a folder or an archive on the operator's machine.
func LoadLocalChart(path string) (*Chart, error) {
	setUpHelm()
	loaded, err := loader.Load(path)
	if err != nil {
		return nil, fmt.Errorf("%s is not a Helm chart: %w", path, err)
	}
	for _, dependency := range loaded.Metadata.Dependencies {
		if !hasSubchart(loaded, dependency.Name) {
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
	scratch, err := os.MkdirTemp("", "chart")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	saved, err := chartutil.Save(loaded, scratch)
	if err != nil {
		return nil, fmt.Errorf("pack chart %s: %w", path, err)
	}
	archive, err := os.ReadFile(saved)
	if err != nil {
		return nil, err
	}
	return LoadChart(archive)
}

func hasSubchart(parent *chartv2.Chart, name string) bool {
	for _, subchart := range parent.Dependencies() {
		if subchart.Name() == name {
			return true
		}
	}
	return false
}

// Content tells local charts of one version apart. It is empty for any other chart.
func (c *Chart) Content() string { return c.loaded.Metadata.Annotations[contentAnnotation] }

// CRDs is the manifest of the crds folders of the chart and of the subcharts that values enable.
func (c *Chart) CRDs(values Values) (string, error) {
	fresh, err := LoadChart(c.archive) // Helm edits the chart
	if err != nil {
		return "", err
	}
	if err := chartutil.ProcessDependencies(fresh.loaded, map[string]any(Merge(values))); err != nil {
		return "", fmt.Errorf("chart %s: %w", c.Name(), err)
	}
	var manifest []byte
	for _, crd := range fresh.loaded.CRDObjects() {
		manifest = append(append(manifest, "\n---\n"...), crd.File.Data...)
	}
	return string(manifest), nil
}
