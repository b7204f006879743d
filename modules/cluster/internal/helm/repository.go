package helm

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/Masterminds/semver/v3"
	"gopkg.in/yaml.v3"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

// entry is one version of a chart in a repository's index.
type entry struct {
	Version, Digest string
	URLs            []string `yaml:"urls"`
}

// listed finds the newest version in an index that the source accepts. Pre-releases count only if asked for.
func (s Source) listed(index []byte) (newest entry, err error) {
	var all struct{ Entries map[string][]entry }
	if err := yaml.Unmarshal(index, &all); err != nil {
		return newest, fmt.Errorf("%w: %w", errNoIndex, err)
	}
	s.Version = cmp.Or(s.Version, "*")
	var best *semver.Version
	for _, e := range all.Entries[s.name()] {
		if v, err := semver.NewVersion(e.Version); err == nil && s.accepts(e.Version) && (best == nil || v.GreaterThan(best)) {
			newest, best = e, v
		}
	}
	if best == nil {
		return newest, s.notOffered()
	}
	return newest, nil
}

func (s Source) fromRepository(ctx context.Context, h runner.Reader) (*Chart, error) {
	index, err := s.address(strings.TrimRight(s.Repository, "/") + "/index.yaml")
	if err != nil {
		return nil, err
	}
	var found entry
	find := func(text []byte) (err error) {
		found, err = s.listed(text)
		return err
	}
	if !s.exact() {
		text, err := Index(ctx, h, Repository{URL: s.Repository, Username: s.Username, Password: s.Password})
		if err == nil {
			err = diag.About(httpclient.Redact(index.String()), find(text))
		}
		if err != nil {
			return nil, err
		}
		s.Version = found.Version
	}
	if bundle, err := s.Artifacts.Bundle(ctx, h); err != nil {
		return nil, err
	} else if bundle != nil { // its manifest has the digest
		return s.readArchive(ctx, h, s.file())
	}
	_, err = s.Artifacts.Unkept().Bytes(ctx, h, artifact.File{Component: s.name(), Version: s.Version, URL: index.String()}, find)
	unlisted := s.Artifacts.ArtifactSource != "" && artifact.IsMissing(err)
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

func (s Source) readArchive(ctx context.Context, h runner.Reader, file artifact.File) (chart *Chart, err error) {
	_, err = s.Artifacts.Bytes(ctx, h, file, func(archive []byte) (err error) {
		if chart, err = LoadChart(archive); err == nil && (chart.Name != s.name() || !s.accepts(chart.Version)) {
			return fmt.Errorf("it holds chart %s %s", chart.Name, chart.Version)
		}
		return err
	})
	return chart, err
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
