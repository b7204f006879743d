// Package artifact gets released files, verifies them, and installs them on hosts.
package artifact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

// Args say where artifacts come from. A module embeds them in its arguments.
type Args struct {
	ArtifactSource   string `var:"artifact_source" doc:"A URL, or a folder on the operator's machine, that replaces upstream. It is laid out as COMPONENT/VERSION/FILE, with upstream's file names."`
	ArtifactDownload string `var:"artifact_download" default:"controller" choices:"controller,node" doc:"Whether files are downloaded once and sent to the nodes, or each node downloads its own."`

	keep *func(File, []byte)
}

// File is one file of a release.
type File struct {
	// Component and Version are its folders in an artifact source.
	Component, Version string
	// URL is where upstream has it. Name is its file name, if that is not the end of URL.
	URL, Name string
	// Checksums is the name of the file beside it that publishes its SHA-256, unless SHA256 is known.
	Checksums, SHA256 string
}

func (f File) name() string { return cmp.Or(f.Name, path.Base(f.URL)) }

func (f File) String() string { return f.Component + "/" + f.Version + "/" + f.name() }

// location is where a file and its checksums are: URLs, or paths on the operator's machine.
type location struct {
	File
	address, checksums string
	folder, onNode     bool
	// bundle, if set, has the last word on which files there are and on their digests.
	bundle *Manifest
}

// source is an artifact_source: a URL, a folder on the operator's machine, or with no root upstream.
type source struct {
	root                  string
	folder, namesManifest bool
}

func (a Args) source(h runner.Reader) (s source, err error) {
	s.root, s.namesManifest = strings.CutSuffix(strings.TrimPrefix(a.ArtifactSource, "file://"), "/"+ManifestName)
	switch {
	case s.root == "":
	case strings.HasPrefix(s.root, "http://") || strings.HasPrefix(s.root, "https://"):
		s.root = strings.TrimRight(s.root, "/")
		if address, err := url.Parse(s.root); err == nil {
			maskPassword(h, address)
		}
	case strings.Contains(s.root, "://"):
		err = errors.New("artifact_source must be an http or https URL, or a folder")
	default:
		s.folder, s.root = true, h.PlaybookPath(s.root)
	}
	return s, err
}

func maskPassword(h runner.Reader, address *url.URL) {
	if password, set := address.User.Password(); set {
		h.Secret(password)
	}
}

func (a Args) locate(ctx context.Context, h runner.Reader, f File) (location, error) {
	for _, part := range []string{f.Component, f.Version, f.name()} {
		if !filepath.IsLocal(part) || strings.ContainsAny(part, "\n?#") {
			return location{}, fmt.Errorf("%q cannot be part of an artifact's name", part)
		}
	}
	f.SHA256 = strings.ToLower(strings.TrimPrefix(f.SHA256, "sha256:"))
	if f.SHA256 != "" && !isDigest(f.SHA256, sha256Digits) {
		return location{}, fmt.Errorf("%q is not a SHA-256", f.SHA256)
	}
	l := location{File: f, address: f.URL, onNode: a.ArtifactDownload == "node"}
	source, err := a.source(h)
	if err == nil {
		l.bundle, err = a.Bundle(ctx, h)
	}
	switch {
	case err != nil:
		return location{}, err
	case source.folder:
		l.folder, l.address = true, filepath.Join(source.root, f.String())
		l.checksums = filepath.Join(filepath.Dir(l.address), f.Checksums)
		return l, nil
	case source.root != "":
		l.address = source.root + "/" + f.String()
	}
	address, err := url.Parse(l.address)
	if err != nil {
		return location{}, fmt.Errorf("the address of %s: %w", f, httpclient.Cause(err))
	}
	maskPassword(h, address)
	l.address, l.checksums = escapePlus(address), escapePlus(address.ResolveReference(&url.URL{Path: f.Checksums}))
	return l, nil
}

// escapePlus keeps servers that read + as a space from missing a version such as v1.33.4+k3s1.
func escapePlus(address *url.URL) string {
	escaped := *address
	escaped.RawPath = strings.ReplaceAll(address.EscapedPath(), "+", "%2B")
	return escaped.String()
}

// Architecture turns what uname -m prints into Go's name for it, which releases use.
func Architecture(machine string) (string, error) {
	switch machine = strings.TrimSpace(machine); {
	case machine == "x86_64" || machine == "amd64":
		return "amd64", nil
	case machine == "aarch64" || machine == "arm64":
		return "arm64", nil
	case strings.HasPrefix(machine, "arm"):
		return "arm", nil
	case machine == "s390x" || machine == "ppc64le" || machine == "riscv64":
		return machine, nil
	}
	return "", fmt.Errorf("no release is built for the architecture %q", machine)
}
