package kubeadm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

// packed is a gzipped tar archive of names and contents in turn.
func packed(t *testing.T, entries ...string) []byte {
	t.Helper()
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	archive := tar.NewWriter(zipped)
	for i := 0; i < len(entries); i += 2 {
		wantError(t, archive.WriteHeader(&tar.Header{Name: entries[i], Mode: 0o755, Size: int64(len(entries[i+1]))}), "")
		fmt.Fprint(archive, entries[i+1])
	}
	wantError(t, errors.Join(archive.Close(), zipped.Close()), "")
	return data.Bytes()
}

func readPacked(t *testing.T, data []byte) (archive, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "images.tgz")
	wantError(t, os.WriteFile(file, data, 0o644), "")
	return readArchive(file)
}

func TestArchivesNameTheirImages(t *testing.T) {
	id := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("{}")))
	docker := packed(t, "./manifest.json", `[{"Config": "blobs/c", "RepoTags": ["busybox:1", "example.com:5000/a/b:2"]}]`, "blobs/c", "{}")
	a, err := readPacked(t, docker)
	if want := map[string]string{"docker.io/library/busybox:1": id, "example.com:5000/a/b:2": id}; !maps.Equal(a.images, want) {
		t.Errorf("got %v, %v", a.images, err)
	}
	a, err = readPacked(t, packed(t, "index.json", `{"manifests": [{"digest": "sha256:1", "annotations": {"io.containerd.image.name": "example.com/a:1"}}]}`))
	if want := map[string]string{"example.com/a:1": "sha256:1"}; !maps.Equal(a.images, want) {
		t.Errorf("got %v, %v", a.images, err)
	}
	_, err = readPacked(t, packed(t, "manifest.json", `[{"Config": "c", "RepoTags": null}]`))
	wantError(t, err, "no image with a name")

	random := rand.New(rand.NewPCG(7, 8))
	for range 50 {
		if a, err := readPacked(t, docker[:random.IntN(len(docker)/2)]); err == nil {
			t.Fatalf("a cut archive gave %v", a.images)
		}
	}
}

func TestAnImageIsLoadedAgainWhenItsTagMoved(t *testing.T) {
	const listing = "REF TYPE DIGEST SIZE\nexample.com/a:1 manifest sha256:m1 1MiB\nsha256:id1 manifest sha256:m1 1MiB\nsha256:id2 manifest sha256:m2 1MiB\n"
	for _, c := range []struct {
		name, id string
		want     bool
	}{
		{"example.com/a:1", "sha256:id1", true},
		{"example.com/a:1", "sha256:m1", true},
		{"example.com/a:1", "sha256:id2", false},
		{"example.com/a:1", "sha256:id3", false},
		{"example.com/a:2", "sha256:id1", false},
		{"example.com/a:2", "sha256:id3", false},
	} {
		if got := (archive{images: map[string]string{c.name: c.id}}).missingFrom(listing) == nil; got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
