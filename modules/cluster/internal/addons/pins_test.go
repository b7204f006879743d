package addons_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/runner/modules/cluster/internal/addons"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner/playtest"
)

func digestOf(text string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text))) }

// pinning asks a stand-in registry, which wants a token and has every tag but "missing".
func pinning(t *testing.T, project string, names ...string) addons.Pinning {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/token":
			fmt.Fprint(w, `{"token": "anonymous"}`)
		case r.Header.Get("Authorization") != "Bearer anonymous":
			w.Header().Set("Www-Authenticate", `Bearer realm="http://`+r.Host+`/token"`)
			w.WriteHeader(http.StatusUnauthorized)
		case strings.HasSuffix(r.URL.Path, "/missing") || !strings.Contains(r.Header.Get("Accept"), "image.index"):
			w.WriteHeader(http.StatusNotFound)
		default:
			w.Header().Set("Content-Type", "application/vnd.oci.image.index.v1+json")
			w.Header().Set("Docker-Content-Digest", digestOf(r.URL.Path))
			fmt.Fprint(w, r.URL.Path)
		}
	}))
	t.Cleanup(registry.Close)
	return addons.Pinning{Folder: filepath.Join(project, "addons"), Addons: names, PlainHTTP: true, Mirrors: map[string]string{"*": registry.Listener.Addr().String()}}
}

func TestPin(t *testing.T) {
	p := playtest.Local(t, cluster.WithSpec(addons.Modules()...)...)
	p.Write("addons/own/addon.yaml", "format: 1\nmanifests: [{file: more.yaml}]\nobjects: ["+deployment("a", "busybox:1")+"]")
	p.Write("addons/own/more.yaml", "---\n"+deployment("b", "quay.io/a/b:2"))
	pin := func(request addons.Pinning, want ...string) {
		t.Helper()
		if pinned, err := request.Pin(t.Context()); err != nil || !slices.Equal(pinned, want) {
			t.Fatalf("pinned %q (%v), want %q", pinned, err, want)
		}
	}
	busybox := digestOf("/v2/library/busybox/manifests/1")
	pin(pinning(t, p.Dir), "docker.io/library/busybox:1@"+busybox, "quay.io/a/b:2@"+digestOf("/v2/a/b/manifests/2"))
	pin(pinning(t, p.Dir, "traefik", "metrics-server"), "docker.io/library/traefik:v3.7.11@"+digestOf("/v2/library/traefik/manifests/v3.7.11"))

	// A tag that has moved keeps its pin until it is refreshed.
	p.Write("addons/pins.yaml", strings.Replace(p.Read("addons/pins.yaml"), busybox, digestOf("earlier"), 1))
	request := pinning(t, p.Dir, "own")
	pin(request)
	request.Refresh, request.Images = true, []string{"z/z:missing"}
	before := p.Read("addons/pins.yaml")
	if _, err := request.Pin(t.Context()); err == nil || !strings.Contains(err.Error(), "z/z:missing") || p.Read("addons/pins.yaml") != before {
		t.Errorf("a missing image gave %v, and the pins\n%s", err, p.Read("addons/pins.yaml"))
	}
	request.Images = nil
	pin(request, "docker.io/library/busybox:1@"+busybox)

	for text, want := range map[string]string{"{format: 2}": "format 2", "{format: 1, addons: {own: {'busybox:1': 'sha256:abc'}}}": "is not an image",
		"{format: 1, addons: {own: {'busybox:1': '" + busybox + "'}}}": "in full"} {
		p.Write("addons/pins.yaml", text)
		p.Run(playtest.Tasks("- addons_check: {addons: [own]}")).WantFailed("pins.yaml", want)
	}
}
