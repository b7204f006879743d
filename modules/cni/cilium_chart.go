package cni

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"gopkg.in/yaml.v3"

	"example.com/runner/modules/internal/artifact"
	"example.com/runner/modules/internal/helm"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/modules/internal/versions"
	"example.com/runner/runner"
)

const ciliumRepository = "https://helm.cilium.io/"

// fetchChart verifies the chart against the repository's index. An artifact source may leave that out.
func fetchChart(ctx context.Context, h runner.Reader, source artifact.Args, version versions.Version) (*helm.Chart, error) {
	file := artifact.File{Component: "cilium", Version: version.Bare(), URL: ciliumRepository + "index.yaml"}
	_, err := source.Bytes(ctx, h, file, func(index []byte) (err error) {
		file.SHA256, err = chartDigest(index, version)
		return err
	})
	status, answered := errors.AsType[httpclient.StatusError](err)
	unlisted := source.ArtifactSource != "" && (errors.Is(err, fs.ErrNotExist) || answered && status.Code == http.StatusNotFound)
	if err != nil && !unlisted {
		return nil, fmt.Errorf("get Cilium's chart: %w", err)
	}
	var chart *helm.Chart
	file.URL = ciliumRepository + "cilium-" + version.Bare() + ".tgz"
	_, err = source.Bytes(ctx, h, file, func(archive []byte) (err error) {
		if chart, err = helm.LoadChart(archive); err == nil && (chart.Name() != "cilium" || chart.Version() != version.Bare()) {
			return fmt.Errorf("it holds chart %s %s", chart.Name(), chart.Version())
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("get Cilium's chart: %w", err)
	}
	if unlisted {
		h.Warn("artifact_source has no index.yaml beside %s, so the chart's digest is unchecked", file)
	}
	return chart, nil
}

func chartDigest(index []byte, version versions.Version) (string, error) {
	var listed struct {
		Entries map[string][]struct{ Version, Digest string }
	}
	if err := yaml.Unmarshal(index, &listed); err != nil {
		return "", fmt.Errorf("not a chart repository's index: %w", err)
	}
	for _, entry := range listed.Entries["cilium"] {
		if entry.Version == version.Bare() && entry.Digest != "" {
			return entry.Digest, nil
		}
	}
	return "", runner.Hint(fmt.Errorf("it lists no chart cilium %s", version.Bare()), "set version (cilium_version in the inventory) to a release that exists")
}
