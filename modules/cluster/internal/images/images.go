// Package images finds container images in Kubernetes objects, pins them by digest, points
// them at mirrors and saves them as archives.
package images

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"example.com/runner/internal/value"
)

// Image is a reference in full, such as docker.io/library/traefik:v3. Tag and Digest may be empty.
type Image struct{ Registry, Path, Tag, Digest string }

// Parse reads a reference as a container runtime does.
func Parse(text string) (Image, error) {
	named, err := reference.ParseNormalizedNamed(text)
	if err != nil {
		return Image{}, fmt.Errorf("%q is not an image: %w", text, err)
	}
	image := Image{Registry: reference.Domain(named), Path: reference.Path(named)}
	if tagged, ok := named.(reference.Tagged); ok {
		image.Tag = tagged.Tag()
	}
	if digested, ok := named.(reference.Digested); ok {
		image.Digest = digested.Digest().String()
	}
	return image, nil
}

// DecodeArg reads a reference in a playbook's value.
func (i *Image) DecodeArg(v any) (err error) {
	*i, err = Parse(value.Text(v))
	return err
}

// Repository is the image without tag and digest.
func (i Image) Repository() string { return i.Registry + "/" + i.Path }

// Tagged is the image without its digest: the key of a pin.
func (i Image) Tagged() string {
	if i.Tag == "" {
		return i.Repository()
	}
	return i.Repository() + ":" + i.Tag
}

func (i Image) String() string {
	if i.Digest == "" {
		return i.Tagged()
	}
	return i.Tagged() + "@" + i.Digest
}

// Mirrors map a registry, or "*" for all others, to the HOST[/PATH] that holds copies of its images.
type Mirrors map[string]string

const anyRegistry = "*"

// Validate refuses what could never match, or never be pulled.
func (m Mirrors) Validate() error {
	for _, registry := range slices.Sorted(maps.Keys(m)) {
		if probe, err := Parse(registry + "/a/b"); registry != anyRegistry && (err != nil || probe.Registry != registry) {
			return fmt.Errorf(`%q is neither a registry, such as docker.io, nor "*"`, registry)
		}
		host, _, _ := strings.Cut(m[registry], "/")
		if probe, err := Parse(m[registry] + "/a/b"); err != nil || probe.Registry != host {
			return fmt.Errorf("the mirror of %s is not HOST or HOST/PATH, such as mirror.example.com/hub", registry)
		}
	}
	return nil
}

// Of is the image's copy, with the same tag and digest. An image that is on a mirror stays there.
func (m Mirrors) Of(image Image) Image {
	for _, mirror := range m {
		if strings.HasPrefix(image.Repository(), mirror+"/") {
			return image
		}
	}
	mirror, found := m[image.Registry]
	if !found {
		mirror, found = m[anyRegistry]
	}
	if found {
		image.Registry, image.Path, _ = strings.Cut(mirror+"/"+image.Path, "/")
	}
	return image
}
