package images

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/modules/internal/lists"
)

// Registries are Mirrors to pull from. One that starts with http:// is reached without TLS.
type Registries map[string]string

const plainScheme = "http://"

func (r Registries) mirrors() Mirrors {
	mirrors := Mirrors{}
	for registry, mirror := range r {
		mirrors[registry] = strings.TrimRight(strings.TrimPrefix(strings.TrimPrefix(mirror, plainScheme), "https://"), "/")
	}
	return mirrors
}

// Validate refuses what could never match, or never be pulled.
func (r Registries) Validate() error { return r.mirrors().Validate() }

// connect uses the credentials of "docker login".
func (r Registries) connect(image Image) (*remote.Repository, error) {
	image = r.mirrors().Of(image)
	repository, err := remote.NewRepository(image.Repository())
	if err != nil {
		return nil, err
	}
	store, err := credentials.NewStoreFromDocker(credentials.StoreOptions{})
	if err != nil {
		return nil, fmt.Errorf("read Docker's credentials: %w", err)
	}
	repository.PlainHTTP = slices.ContainsFunc(slices.Collect(maps.Values(r)), func(mirror string) bool {
		return strings.HasPrefix(mirror+"/", plainScheme+image.Registry+"/")
	})
	repository.Client = &auth.Client{Client: httpclient.Retrying(httpclient.Local(httpclient.Stall)), Credential: credentials.Credential(store), Cache: auth.NewCache()}
	return repository, nil
}

// Resolve asks the image's registry which digest its tag has now: that of the index, if there is
// one, so that it holds for every architecture.
func Resolve(ctx context.Context, image Image, plainHTTP bool) (string, error) {
	repository, err := Registries{}.connect(image)
	if err != nil {
		return "", err
	}
	repository.PlainHTTP = plainHTTP
	found, err := repository.Resolve(ctx, cmp.Or(image.Tag, "latest"))
	if err != nil {
		return "", fmt.Errorf("look up %s: %w", image, httpclient.Cause(err))
	}
	return found.Digest.String(), nil
}

// Build is an image for one architecture, as its registry describes it.
type Build struct {
	// Name is what a runtime is to know it by.
	Name       string
	repository *remote.Repository
	descriptor oci.Descriptor
	manifest   []byte
	// blobs are the configuration and the layers, each once.
	blobs []oci.Descriptor
}

// Digest is that of the build's manifest.
func (b Build) Digest() string { return b.descriptor.Digest.String() }

// Manifests and configurations are far smaller.
const metadataLimit = 4 << 20

// Builds reads an image's manifests, by architecture. One for which it is not published is left out.
func (r Registries) Builds(ctx context.Context, name string, architectures []string) (map[string]Build, error) {
	image, err := Parse(name)
	if err != nil {
		return nil, err
	}
	repository, err := r.connect(image)
	if err != nil {
		return nil, err
	}
	top, text, err := oras.FetchBytes(ctx, repository, cmp.Or(image.Digest, image.Tag), oras.FetchBytesOptions{MaxBytes: metadataLimit})
	if err != nil {
		return nil, err
	}
	offered, err := platforms(ctx, repository, top, text)
	if err != nil {
		return nil, err
	}
	builds := map[string]Build{}
	for _, architecture := range architectures {
		chosen, found := choose(offered, architecture)
		if !found {
			continue
		}
		build := Build{Name: name, repository: repository, descriptor: chosen, manifest: text}
		if chosen.Digest != top.Digest {
			if build.manifest, err = readSmall(ctx, repository, chosen); err != nil {
				return nil, err
			}
		}
		if build.blobs, err = blobsOf(build.manifest); err != nil {
			return nil, err
		}
		builds[architecture] = build
	}
	return builds, nil
}

func readSmall(ctx context.Context, repository *remote.Repository, d oci.Descriptor) ([]byte, error) {
	if err := checkDigest(d); err != nil {
		return nil, err
	} else if d.Size > metadataLimit {
		return nil, fmt.Errorf("%s is too large", d.Digest)
	}
	return content.FetchAll(ctx, repository, d)
}

// platforms lists an index's manifests. A manifest by itself has its platform in its configuration.
func platforms(ctx context.Context, repository *remote.Repository, top oci.Descriptor, text []byte) ([]oci.Descriptor, error) {
	var index oci.Index
	if err := json.Unmarshal(text, &index); err != nil || len(index.Manifests) > 0 {
		return index.Manifests, err
	}
	blobs, err := blobsOf(text)
	if err != nil {
		return nil, err
	}
	config, err := readSmall(ctx, repository, blobs[0])
	if err != nil {
		return nil, err
	}
	top.Platform = &oci.Platform{}
	return []oci.Descriptor{top}, json.Unmarshal(config, top.Platform)
}

// choose takes the build that runs on every machine of the architecture; for 32-bit Arm, v7 if there is one.
func choose(offered []oci.Descriptor, architecture string) (oci.Descriptor, bool) {
	variants := map[string][]string{"amd64": {"", "v1"}, "arm64": {"", "v8"}, "arm": {"v7", "", "v6", "v5"}}[architecture]
	for _, variant := range append(variants, "") {
		for _, d := range offered {
			if p := d.Platform; p != nil && p.OS == "linux" && p.Architecture == architecture && p.Variant == variant {
				return oci.Descriptor{MediaType: d.MediaType, Digest: d.Digest, Size: d.Size, Platform: p}, true
			}
		}
	}
	return oci.Descriptor{}, false
}

func blobsOf(text []byte) ([]oci.Descriptor, error) {
	var manifest oci.Manifest
	if err := json.Unmarshal(text, &manifest); err != nil || manifest.Config.Digest == "" {
		return nil, errors.New("its manifest is neither OCI's nor version 2 of Docker's")
	}
	blobs := append([]oci.Descriptor{manifest.Config}, manifest.Layers...)
	for _, blob := range blobs {
		if err := checkDigest(blob); err != nil {
			return nil, err
		}
	}
	return lists.DistinctBy(blobs, func(blob oci.Descriptor) digest.Digest { return blob.Digest }), nil
}

// checkDigest matters since a digest becomes the name of a file.
func checkDigest(d oci.Descriptor) error {
	if d.Digest.Validate() != nil || d.Digest.Algorithm() != digest.SHA256 {
		return fmt.Errorf("%q is not a SHA-256", d.Digest)
	}
	return nil
}
