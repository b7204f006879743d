package images

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
)

// nameAnnotation is where containerd reads the name of an image that it imports.
const nameAnnotation = "io.containerd.image.name"

// member is a file of an archive. A blob that must be downloaded has no text.
type member struct {
	name   string
	digest digest.Digest
	size   int64
	text   []byte
}

// members lay the build out as OCI says. The name leads straight to one architecture's manifest,
// even if it has the digest of an index: an import may refuse an index whose other builds are absent.
func (b Build) members() []member {
	named := b.descriptor
	named.Annotations = map[string]string{nameAnnotation: b.Name}
	// Neither type can fail to be written.
	layout, _ := json.Marshal(oci.ImageLayout{Version: oci.ImageLayoutVersion})
	index, _ := json.Marshal(oci.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageIndex, Manifests: []oci.Descriptor{named}})
	atHand := func(name string, text []byte) member {
		return member{name, digest.FromBytes(text), int64(len(text)), text}
	}
	const blobs = oci.ImageBlobsDir + "/sha256/"
	all := []member{atHand(oci.ImageLayoutFile, layout), atHand(oci.ImageIndexFile, index), atHand(blobs+b.descriptor.Digest.Encoded(), b.manifest)}
	for _, blob := range b.blobs {
		all = append(all, member{blobs + blob.Digest.Encoded(), blob.Digest, blob.Size, nil})
	}
	return all
}

// Save writes the build's archive to the file partial. Its blobs are downloaded into the folder
// spool, where a later try finds them, and are removed from there at the end.
func (b Build) Save(ctx context.Context, spool, partial string) error {
	spooled := func(blob digest.Digest) string { return filepath.Join(spool, blob.Encoded()) }
	address := url.URL{Scheme: "https", Host: b.repository.Reference.Host()}
	if b.repository.PlainHTTP {
		address.Scheme = "http"
	}
	for i, blob := range b.blobs {
		runner.Progress(ctx, "downloading %s, part %d of %d", b.Name, i+1, len(b.blobs))
		address.Path = "/v2/" + b.repository.Reference.Repository + "/blobs/" + blob.Digest.String()
		if err := artifact.Resume(ctx, b.repository.Client, address.String(), blob.Digest.Encoded(), spooled(blob.Digest)); err != nil {
			return fmt.Errorf("download the image %s: %w", b.Name, err)
		}
	}
	file, err := os.Create(partial)
	if err != nil {
		return err
	}
	defer file.Close()
	err = b.pack(file, spooled)
	if err := errors.Join(err, file.Sync()); err != nil {
		return fmt.Errorf("pack the image %s: %w", b.Name, err)
	}
	for _, blob := range b.blobs {
		err = errors.Join(err, os.Remove(spooled(blob.Digest)))
	}
	return err
}

// pack gives the same bytes for the same build.
func (b Build) pack(to io.Writer, spooled func(digest.Digest) string) error {
	archive := tar.NewWriter(to)
	for _, m := range b.members() {
		body, err := io.NopCloser(bytes.NewReader(m.text)), error(nil)
		if m.text == nil {
			if body, err = os.Open(spooled(m.digest)); err != nil {
				return err
			}
		}
		if err = archive.WriteHeader(&tar.Header{Name: m.name, Mode: 0o644, Size: m.size}); err == nil {
			_, err = io.Copy(archive, body)
		}
		if err := errors.Join(err, body.Close()); err != nil {
			return err
		}
	}
	return archive.Close()
}

// IsAt reports whether a file is the build's whole archive, with every digest right.
func (b Build) IsAt(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	archive := tar.NewReader(bufio.NewReader(file))
	for _, m := range b.members() {
		header, err := archive.Next()
		if err != nil || header.Name != m.name {
			return false
		}
		if found, err := digest.FromReader(archive); err != nil || found != m.digest {
			return false
		}
	}
	_, err = archive.Next()
	return errors.Is(err, io.EOF)
}
