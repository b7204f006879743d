package kubeadm

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// Manifests and image configurations are far smaller.
const metadataLimit = 1 << 20

// archive is a file of images on the operator's machine, as docker save or ctr export writes it.
type archive struct {
	path string
	// images has, by full name, each image's id or else the digest of its manifest.
	images map[string]string
	// fetch, if set, gives the verified file for a path that is in a bundle.
	fetch func(context.Context, runner.Reader) (string, error)
}

// archives are the user's own, and those of a bundle that hold other images.
func (a installArgs) archives(ctx context.Context, h runner.Reader) ([]archive, error) {
	archives, err := readArchives(ctx, h, a.Images)
	if err != nil {
		return nil, err
	}
	bundle, err := a.Bundle(ctx, h)
	if bundle == nil || err != nil {
		return archives, err
	}
	bundled, err := bundle.ArchivesFor(ctx, h, a.Role == cluster.Server)
	for _, b := range bundled {
		if b.Image != "" && !holdsImage(archives, b.Image) {
			archives = append(archives, archive{path: b.Path, images: map[string]string{b.Image: b.Digest},
				fetch: func(ctx context.Context, h runner.Reader) (string, error) { return a.LocalCopy(ctx, h, b.File()) }})
		}
	}
	return archives, err
}

func holdsImage(archives []archive, name string) bool {
	return slices.ContainsFunc(archives, func(a archive) bool { return a.images[name] != "" })
}

// readArchives reads each archive once a run. A folder stands for the archives in it.
func readArchives(ctx context.Context, h runner.Reader, given []string) ([]archive, error) {
	var archives []archive
	for _, name := range given {
		files, err := hostfs.LocalFiles(h.PlaybookPath(name), ".tar", ".tar.gz", ".tgz")
		if err != nil || len(files) == 0 {
			return nil, fmt.Errorf("images: %w", cmp.Or(err, fmt.Errorf("%s holds no .tar or .tar.gz file", h.PlaybookPath(name))))
		}
		for _, file := range files {
			a, err := runner.Shared(ctx, h, "image archive "+file, func() (archive, error) { return readArchive(file) })
			if err != nil {
				return nil, runner.Hint(fmt.Errorf("images: %s: %w", file, err), "give what docker save or ctr images export writes, as .tar or .tar.gz")
			}
			archives = append(archives, a)
		}
	}
	return archives, nil
}

func isGzipped(name string) bool {
	return strings.HasSuffix(name, ".tar.gz") || strings.HasSuffix(name, ".tgz")
}

func openArchive(name string) (io.ReadCloser, error) {
	file, err := os.Open(name)
	if err != nil || !isGzipped(name) {
		return file, err
	}
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		file.Close()
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{unzipped, file}, nil
}

func readArchive(name string) (archive, error) {
	content, err := openArchive(name)
	if err != nil {
		return archive{}, err
	}
	defer content.Close()
	metadata := map[string][]byte{}
	for entries := tar.NewReader(content); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil && header.Size <= metadataLimit {
			metadata[path.Clean(header.Name)], err = io.ReadAll(entries)
		}
		if err != nil {
			return archive{}, err
		}
	}
	images, err := namedImages(metadata)
	return archive{path: name, images: images}, err
}

func namedImages(metadata map[string][]byte) (map[string]string, error) {
	ids := map[string]string{}
	if text, found := metadata["manifest.json"]; found {
		var manifests []struct {
			Config   string
			RepoTags []string
		}
		if err := json.Unmarshal(text, &manifests); err != nil {
			return nil, fmt.Errorf("manifest.json: %w", err)
		}
		for _, manifest := range manifests {
			for _, tag := range manifest.RepoTags {
				ids[tag] = fmt.Sprintf("sha256:%x", sha256.Sum256(metadata[path.Clean(manifest.Config)]))
			}
		}
	} else if text, found := metadata["index.json"]; found {
		var index oci.Index
		if err := json.Unmarshal(text, &index); err != nil {
			return nil, fmt.Errorf("index.json: %w", err)
		}
		for _, manifest := range index.Manifests {
			if name := manifest.Annotations["io.containerd.image.name"]; name != "" {
				ids[name] = manifest.Digest.String()
			}
		}
	}
	images := map[string]string{}
	for name, id := range ids {
		full, err := needs.RuntimeName(name)
		if err != nil {
			return nil, err
		}
		images[full] = id
	}
	if len(images) == 0 {
		return nil, errors.New("it holds no image with a name")
	}
	return images, nil
}
