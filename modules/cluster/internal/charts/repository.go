package charts

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

// entry is one version of a chart in a repository's index.
type entry struct {
	Version, Digest string
	URLs            []string `yaml:"urls"`
}

func (s Source) entries(index []byte) ([]entry, error) {
	var listed struct{ Entries map[string][]entry }
	if err := yaml.Unmarshal(index, &listed); err != nil {
		return nil, fmt.Errorf("not a chart repository's index: %w", err)
	}
	return listed.Entries[s.name()], nil
}

func (s Source) fromRepository(ctx context.Context, h runner.Reader) (*helm.Chart, error) {
	index, err := s.address(strings.TrimRight(s.Repository, "/") + "/index.yaml")
	if err != nil {
		return nil, err
	}
	if !s.exact() {
		if s.Version, err = s.newestListed(ctx, index); err != nil {
			return nil, fmt.Errorf("%s: %w", httpclient.Redact(index.String()), err)
		}
	}
	if bundle, err := s.Artifacts.Bundle(ctx, h); err != nil {
		return nil, err
	} else if bundle != nil { // its manifest has the digest
		return s.readArchive(ctx, h, s.file())
	}
	var found entry
	_, err = s.Artifacts.Unkept().Bytes(ctx, h, artifact.File{Component: s.name(), Version: s.Version, URL: index.String()}, func(text []byte) error {
		entries, err := s.entries(text)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(entries, func(e entry) bool { return s.accepts(e.Version) })
		if i < 0 {
			return s.notOffered()
		}
		found = entries[i]
		return nil
	})
	status, answered := errors.AsType[httpclient.StatusError](err)
	unlisted := s.Artifacts.ArtifactSource != "" && (errors.Is(err, fs.ErrNotExist) || answered && status.Code == http.StatusNotFound)
	if err != nil && !unlisted {
		return nil, err
	}
	file := s.file()
	file.SHA256 = found.Digest
	archive, err := archiveAddress(index, append(found.URLs, file.Name)[0])
	if err != nil {
		return nil, err
	}
	if archive.Scheme == "oci" && s.Artifacts.ArtifactSource == "" {
		return Source{Ref: archive.String()}.normal().fromRegistry(ctx)
	}
	file.URL = archive.String()
	chart, err := s.readArchive(ctx, h, file)
	switch {
	case err != nil:
	case unlisted:
		h.Warn("artifact_source has no index.yaml beside %s, so the chart's digest is unchecked", file)
	case found.Digest == "":
		h.Warn("the index gives no digest for %s, so it is unchecked", file.Name)
	}
	return chart, err
}

// file is the chart's place in an artifact source.
func (s Source) file() artifact.File {
	return artifact.File{Component: s.name(), Version: s.Version, Name: s.name() + "-" + s.Version + ".tgz"}
}

func (s Source) readArchive(ctx context.Context, h runner.Reader, file artifact.File) (chart *helm.Chart, err error) {
	_, err = s.Artifacts.Bytes(ctx, h, file, func(archive []byte) (err error) {
		if chart, err = helm.LoadChart(archive); err == nil && (chart.Name() != s.name() || !s.accepts(chart.Version())) {
			return fmt.Errorf("it holds chart %s %s", chart.Name(), chart.Version())
		}
		return err
	})
	return chart, err
}

func (s Source) newestListed(ctx context.Context, index *url.URL) (string, error) {
	text, err := httpclient.ReadAll(ctx, index.String())
	if err != nil {
		return "", err
	}
	entries, err := s.entries(text)
	if err != nil {
		return "", err
	}
	var offered []string
	for _, e := range entries {
		offered = append(offered, e.Version)
	}
	return s.newest(offered)
}

// archiveAddress gives the repository's credentials to its own server alone.
func archiveAddress(index *url.URL, listed string) (*url.URL, error) {
	archive, err := index.Parse(listed)
	if err != nil {
		return nil, fmt.Errorf("the index gives a malformed address: %w", httpclient.Cause(err))
	}
	if archive.User = nil; archive.Scheme == index.Scheme && archive.Host == index.Host {
		archive.User = index.User
	}
	return archive, nil
}
