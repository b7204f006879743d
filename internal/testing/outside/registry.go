package outside

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/distribution/reference"
	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// Registry holds images by their path, whichever registry their name has. As the public ones do,
// it wants a token from anyone, and sends blobs from another address.
type Registry struct {
	mu sync.Mutex
	// tags are by "PATH:TAG".
	tags  map[string]digest.Digest
	blobs map[digest.Digest]blob
}

type blob struct {
	mediaType string
	content   *io.SectionReader
}

func newRegistry() *Registry {
	return &Registry{tags: map[string]digest.Digest{}, blobs: map[digest.Digest]blob{}}
}

func section(text []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(text), 0, int64(len(text)))
}

func (r *Registry) put(t testing.TB, mediaType string, content *io.SectionReader) oci.Descriptor {
	sum, err := digest.FromReader(content)
	must(t, err)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.blobs[sum] = blob{mediaType, content}
	return oci.Descriptor{MediaType: mediaType, Digest: sum, Size: content.Size()}
}

func encode[T oci.Manifest | oci.Index](t testing.TB, document T) *io.SectionReader {
	text, err := json.Marshal(document)
	must(t, err)
	return section(text)
}

func (r *Registry) putBuild(t testing.TB, architecture string, config, layer *io.SectionReader) oci.Descriptor {
	build := r.put(t, oci.MediaTypeImageManifest, encode(t, oci.Manifest{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageManifest,
		Config: r.put(t, oci.MediaTypeImageConfig, config), Layers: []oci.Descriptor{r.put(t, oci.MediaTypeImageLayer, layer)}}))
	build.Platform = &oci.Platform{OS: "linux", Architecture: architecture}
	return build
}

func (r *Registry) putIndex(t testing.TB, builds ...oci.Descriptor) digest.Digest {
	return r.put(t, oci.MediaTypeImageIndex, encode(t, oci.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageIndex, Manifests: builds})).Digest
}

func (r *Registry) tag(t testing.TB, image string, top digest.Digest) string {
	named, err := reference.ParseDockerRef(image)
	must(t, err)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tags[strings.TrimPrefix(named.String(), reference.Domain(named)+"/")] = top
	return top.String()
}

// Layer is the one layer of an image that Add makes up.
func Layer(image, architecture string) []byte {
	return bytes.Repeat([]byte(image+" for "+architecture+"\n"), 2000)
}

func (r *Registry) makeUp(t testing.TB, image, architecture string) oci.Descriptor {
	return r.putBuild(t, architecture, section(fmt.Appendf(nil, `{"os": "linux", "architecture": %q}`, architecture)), section(Layer(image, architecture)))
}

// Add makes up an image that cannot run, and returns its digest. For one architecture it has no index.
func (r *Registry) Add(t testing.TB, image string, architectures ...string) string {
	t.Helper()
	var builds []oci.Descriptor
	for _, architecture := range architectures {
		builds = append(builds, r.makeUp(t, image, architecture))
	}
	if len(builds) == 1 {
		return r.tag(t, image, builds[0].Digest)
	}
	return r.tag(t, image, r.putIndex(t, builds...))
}

// AddArchive publishes one of the lab's real images, in an index with a made-up build for arm64, and returns its digest.
func (r *Registry) AddArchive(t testing.TB, name string) string {
	t.Helper()
	file, err := os.Open(name)
	must(t, err)
	t.Cleanup(func() { file.Close() })
	members := map[string]*io.SectionReader{}
	for archive := tar.NewReader(file); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		start, err := file.Seek(0, io.SeekCurrent)
		must(t, err)
		members[header.Name] = io.NewSectionReader(file, start, header.Size)
	}
	var manifests []struct{ RepoTags []string }
	must(t, json.NewDecoder(members["manifest.json"]).Decode(&manifests))
	image := manifests[0].RepoTags[0]
	return r.tag(t, image, r.putIndex(t, r.makeUp(t, image, "arm64"), r.putBuild(t, "amd64", members["config.json"], members["layer.tar"])))
}

func (r *Registry) find(repository, name string) (digest.Digest, blob) {
	r.mu.Lock()
	defer r.mu.Unlock()
	sum, tagged := r.tags[repository+":"+name]
	if !tagged {
		sum = digest.Digest(name)
	}
	return sum, r.blobs[sum]
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	above := path.Dir(request.URL.Path)
	repository, kind := strings.TrimPrefix(path.Dir(above), "/v2/"), path.Base(above)
	switch sum, found := r.find(repository, path.Base(request.URL.Path)); {
	case request.URL.Path == "/token":
		fmt.Fprint(w, `{"token": "anyone", "access_token": "anyone"}`)
	case kind != "store" && request.Header.Get("Authorization") != "Bearer anyone":
		w.Header().Set("WWW-Authenticate", `Bearer realm="https://`+RegistryHost+`/token",service="registry",scope="repository:`+repository+`:pull"`)
		w.WriteHeader(http.StatusUnauthorized)
	case found.content == nil:
		http.NotFound(w, request)
	case kind == "blobs":
		http.Redirect(w, request, "/store/"+sum.String(), http.StatusTemporaryRedirect)
	default:
		w.Header().Set("Content-Type", found.mediaType)
		w.Header().Set("Docker-Content-Digest", sum.String())
		http.ServeContent(w, request, "", time.Time{}, io.NewSectionReader(found.content, 0, found.content.Size()))
	}
}
