package artifact

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"example.com/runner/runner"
)

const (
	// ManifestName is the file that makes an artifact source a bundle.
	ManifestName = "bundle.json"
	// ManifestFormat is the format that this release writes, and the newest that it reads.
	ManifestFormat = 1
)

// Manifest says what a bundle holds.
type Manifest struct {
	Format int `json:"format"`
	// Unfinished marks a bundle whose first collection has not come to its end.
	Unfinished    bool     `json:"unfinished,omitempty"`
	Architectures []string `json:"architectures"`
	// Defaults are the versions for an inventory that names none, by distribution or component.
	Defaults map[string]string `json:"defaults,omitempty"`
	// Channels are their releases, by "DISTRIBUTION CHANNEL".
	Channels map[string]string `json:"channels,omitempty"`
	// ImageLists are what a program said that it would pull, by the question.
	ImageLists map[string][]string `json:"image_lists,omitempty"`
	// Files are by path: COMPONENT/VERSION/FILE.
	Files    map[string]Entry `json:"files"`
	Archives []Archive        `json:"image_archives,omitempty"`
	// Unpublished lists, by image, the architectures that its registry lacks.
	Unpublished map[string][]string `json:"unpublished_images,omitempty"`
	// Skipped are the starts of the names of images that were left out on purpose.
	Skipped      []string `json:"skipped_images,omitempty"`
	NotCollected []string `json:"not_collected,omitempty"`
}

// Entry is a file of a bundle.
type Entry struct {
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
}

// Archive is a file of a bundle that holds images.
type Archive struct {
	Path         string `json:"path"`
	Architecture string `json:"architecture"`
	// Image is the name that a runtime looks for, and Digest that of its manifest. A distribution's own archive has neither.
	Image       string `json:"image,omitempty"`
	Digest      string `json:"digest,omitempty"`
	ServersOnly bool   `json:"servers_only,omitempty"`
}

// ErrNotInBundle is in the chain of the error for something that a bundle lacks.
var ErrNotInBundle = errors.New("the bundle lacks")

// NotInBundle is the error for something that a run needs and its bundle lacks.
func NotInBundle(what string) error {
	return runner.Hint(fmt.Errorf("%w %s", ErrNotInBundle, what),
		"run runner bundle again with this inventory, in which each version is the one that the cluster is to run")
}

// parseManifest refuses a newer format, and any path that would lead out of the bundle.
func parseManifest(text []byte) (*Manifest, error) {
	var heading struct{ Format int }
	if err := json.Unmarshal(text, &heading); err != nil || heading.Format < 1 {
		return nil, runner.Hint(errors.New("it is not the manifest of a bundle"), "copy the bundle again, or delete that file and run runner bundle")
	} else if heading.Format > ManifestFormat {
		return nil, runner.Hint(fmt.Errorf("its format is %d, and this release reads up to %d", heading.Format, ManifestFormat), "use the release of runner that made the bundle")
	}
	m := &Manifest{}
	if err := json.Unmarshal(text, m); err != nil {
		return nil, err
	}
	for name, entry := range m.Files {
		if !fs.ValidPath(name) || strings.Count(name, "/") < 2 || strings.ContainsAny(name, "\\\n?#") || !isDigest(entry.SHA256, sha256Digits) {
			return nil, fmt.Errorf("its entry for %q is malformed", name)
		}
	}
	for _, archive := range m.Archives {
		if _, listed := m.Files[archive.Path]; !listed {
			return nil, fmt.Errorf("it has no checksum for the image archive %q", archive.Path)
		}
	}
	return m, nil
}

// CheckFinished refuses a bundle whose collection was cut off.
func (m *Manifest) CheckFinished() error {
	if m.Unfinished {
		return runner.Hint(errors.New("the bundle is unfinished"), "run runner bundle again; it goes on where it stopped")
	}
	return nil
}

// Skips reports whether an image is left to a registry on purpose.
func (m *Manifest) Skips(image string) bool {
	return slices.ContainsFunc(m.Skipped, func(start string) bool { return strings.HasPrefix(image, strings.TrimSuffix(start, "*")) })
}

// Covers reports whether the bundle has an image for a node, or had a reason to leave it out.
func (m *Manifest) Covers(image, architecture string, server bool) bool {
	return m.Skips(image) || slices.Contains(m.Unpublished[image], architecture) ||
		slices.ContainsFunc(m.Archives, func(a Archive) bool { return a.Image == image && a.suits(architecture, server) })
}

func (a Archive) suits(architecture string, server bool) bool {
	return a.Architecture == architecture && (server || !a.ServersOnly)
}

// File is the archive as an artifact of its bundle.
func (a Archive) File() File {
	component, rest, _ := strings.Cut(a.Path, "/")
	return File{Component: component, Version: path.Dir(rest), Name: path.Base(rest)}
}
