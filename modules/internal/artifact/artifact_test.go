package artifact

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

type installArgs struct {
	Args
	Name    string   `yaml:"name" doc:"The file."`
	Version string   `yaml:"version" default:"v1+a1" doc:"The release."`
	Dest    string   `yaml:"dest" doc:"Where it goes; nowhere for bytes."`
	Only    []string `yaml:"only" doc:"The members."`
	SHA256  string   `yaml:"sha256" doc:"The digest of bytes."`
}

var installModule = runner.NewModule("install", "", func(ctx context.Context, h runner.Reader, a installArgs) (plan runner.Plan, err error) {
	f := File{Component: "tool", Version: a.Version, URL: "https://upstream.invalid/" + a.Name, Checksums: "sums.txt"}
	switch {
	case a.Dest == "":
		f.Checksums, f.SHA256 = "", a.SHA256
		data, err := a.Bytes(ctx, h, f, func(data []byte) error {
			if bytes.HasPrefix(data, []byte("<html>")) {
				return errors.New("it is a web page")
			}
			return nil
		})
		return runner.Plan{Values: map[string]string{"text": string(data)}}, err
	case strings.HasSuffix(a.Name, ".tgz"):
		plan.Changes, err = a.Tarball(ctx, h, f, Unpack{Into: a.Dest, From: "top", Only: a.Only})
	default:
		plan.Changes, err = a.Binary(ctx, h, f, a.Dest)
	}
	return plan, err
})

// release is a download server whose files differ by version.
type release struct {
	mu       sync.Mutex
	requests []string
	// spoil, if set, answers in place of every file but the checksums.
	spoil func(w http.ResponseWriter, content string)
}

func releaseFiles(version string) map[string]string {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, name := range []string{"top/bin/daemon", "top/bin/helper", "top/share/read me"} {
		_ = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Uid: 1234, Size: int64(len(version))})
		_, _ = io.WriteString(archive, version)
	}
	_ = archive.WriteHeader(&tar.Header{Name: "top/bin/alias", Typeflag: tar.TypeSymlink, Linkname: "daemon"})
	_, _ = archive.Close(), zipped.Close()
	files, sums := map[string]string{"tool": strings.Repeat(version, 40000), "tool-arm64": "other", "tool.tgz": packed.String()}, ""
	for name, content := range files {
		sums += hostfs.SHA256.Sum(content) + "  " + name + "\n"
	}
	files["sums.txt"] = sums
	return files
}

func (r *release) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = append(r.requests, request.RequestURI)
	folder, name := path.Split(request.URL.Path)
	switch content, found := releaseFiles(path.Base(folder))[name]; {
	case !found || !strings.HasPrefix(folder, "/tool/v"):
		http.NotFound(w, request)
	case r.spoil != nil && name != "sums.txt":
		r.spoil(w, content)
	default:
		_, _ = io.WriteString(w, content)
	}
}

func (r *release) setSpoil(spoil func(http.ResponseWriter, string)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spoil = spoil
}

// take returns the requests since it was last called.
func (r *release) take() (requests []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests, r.requests = r.requests, nil
	return requests
}

func setUp(t *testing.T, hosts string) (*playtest.Project, *release, *httptest.Server) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	upstream := &release{}
	server := httptest.NewServer(upstream)
	t.Cleanup(server.Close)
	return playtest.New(t, fmt.Sprintf(`all:
  hosts: {%s}
  vars: {ansible_connection: local, source: %q, root: "{{ playbook_dir }}/{{ inventory_hostname }}", runner_state_dir: "{{ root }}/state"}`,
		hosts, server.URL), installModule), upstream, server
}

func install(arguments string) string {
	return playtest.Tasks(`- install: {artifact_source: "{{ source }}", ` + arguments + "}")
}

func filesUnder(t *testing.T, root string) (names []string) {
	err := filepath.WalkDir(root, func(name string, entry os.DirEntry, err error) error {
		if err == nil && (!entry.IsDir() || strings.HasPrefix(entry.Name(), ".")) {
			names = append(names, strings.TrimPrefix(name, root+"/"))
		}
		return err
	})
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		t.Fatal(err)
	}
	return names
}

func TestABinaryIsDownloadedOnceAndThenNeedsNoNetwork(t *testing.T) {
	p, upstream, server := setUp(t, "a: , b: , c: ")
	task := install(`name: tool, dest: "{{ root }}/bin/tool"`)
	p.Check(task).WantChanged()
	if got := upstream.take(); !slices.Equal(got, []string{"/tool/v1%2Ba1/sums.txt"}) {
		t.Errorf("check mode asked for %q", got)
	}
	p.Run(task).WantChanged()
	if got := upstream.take(); !slices.Equal(got, []string{"/tool/v1%2Ba1/sums.txt", "/tool/v1%2Ba1/tool"}) {
		t.Errorf("three hosts asked for %q", got)
	}
	server.Close()
	p.Write("b/bin/tool", "tampered with")
	if mended := p.Run(task).WantChanged(); mended.Changed() != 1 || p.Read("b/bin/tool") != releaseFiles("v1+a1")["tool"] {
		t.Errorf("the cache did not mend the one host:\n%s", mended)
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	p.Run(task).WantUnchanged()
	p.Run(install(`name: tool, version: v2, dest: "{{ root }}/bin/tool"`)).WantFailed("connection refused", "artifact_source")
}

func TestABadDownloadIsNeitherCachedNorInstalled(t *testing.T) {
	for cause, spoil := range map[string]func(http.ResponseWriter, string){
		"SHA-256 does not match": func(w http.ResponseWriter, content string) { _, _ = io.WriteString(w, content[1:]) },
		"403 Forbidden":          func(w http.ResponseWriter, _ string) { w.WriteHeader(http.StatusForbidden) },
		"cut short": func(w http.ResponseWriter, content string) {
			w.Header().Set("Content-Length", fmt.Sprint(len(content)))
			_, _ = io.WriteString(w, content[:10])
		},
	} {
		p, upstream, _ := setUp(t, "a: ")
		upstream.setSpoil(spoil)
		task := install(`name: tool, dest: "{{ root }}/bin/tool"`)
		p.Run(task).WantFailed(cause)
		cached := slices.DeleteFunc(filesUnder(t, os.Getenv("XDG_CACHE_HOME")), func(name string) bool { return strings.Contains(name, "/address-") })
		if left := filesUnder(t, p.Dir+"/a"); len(left)+len(cached) > 0 {
			t.Errorf("%s left %q and cached %q", cause, left, cached)
		}
		upstream.setSpoil(nil)
		p.Run(task).WantChanged()
	}
}

func TestATarballReplacesFilesWithoutWritingIntoThem(t *testing.T) {
	p, upstream, _ := setUp(t, "a: ")
	unpack := func(version string) string {
		return install(`name: tool.tgz, only: [bin], dest: "{{ root }}/usr", version: ` + version)
	}
	p.Converge(unpack("v1"))
	running, err := os.Open(p.Dir + "/a/usr/bin/daemon")
	if err != nil {
		t.Fatal(err)
	}
	defer running.Close()
	p.Converge(unpack("v2"))
	if old, _ := io.ReadAll(running); string(old) != "v1" || p.Read("a/usr/bin/alias") != "v2" {
		t.Errorf("the open file holds %q, the new one %q", old, p.Read("a/usr/bin/alias"))
	}
	if got := filesUnder(t, p.Dir+"/a/usr"); !slices.Equal(got, []string{"bin/alias", "bin/daemon", "bin/helper"}) {
		t.Errorf("unpacked %q", got)
	}
	upstream.take()
	p.Run(unpack("v2")).WantUnchanged()
	if got := upstream.take(); len(got) > 0 {
		t.Errorf("an unchanged run asked for %q", got)
	}
	p.Write("a/usr/bin/helper", "spoilt")
	p.Converge(unpack("v2"))
	p.Run(install(`name: tool.tgz, only: [sbin], dest: "{{ root }}/usr"`)).WantFailed("sbin")
}

func TestAFolderAsSource(t *testing.T) {
	p, _, _ := setUp(t, "a: ")
	for name, content := range releaseFiles("v1") {
		p.Write("mirror/tool/v1/"+name, content)
	}
	from := func(arguments string) string {
		return playtest.Tasks("- install: {artifact_source: mirror, " + arguments + "}")
	}
	p.Converge(from("name: tool, version: v1, dest: a/tool"))
	p.Check(from("name: tool, version: v2, dest: a/tool")).WantFailed("COMPONENT/VERSION/FILE")
	p.Check(from("name: tool, version: ../v1, dest: a/tool")).WantFailed("cannot be part")
	p.Check(from("name: tool, version: v1, dest: a/other, artifact_download: node")).WantFailed("cannot download from a folder")
	p.Write("mirror/tool/v1/tool", "spoilt")
	p.Check(from("name: tool, version: v1, dest: a/other")).WantFailed("SHA-256 does not match")
}

func TestBytes(t *testing.T) {
	p, upstream, server := setUp(t, "a: ")
	unpublished, known := install("name: tool-arm64"), install("name: tool-arm64, version: v2, sha256: "+hostfs.SHA256.Sum("other"))
	upstream.setSpoil(func(w http.ResponseWriter, _ string) { _, _ = io.WriteString(w, "<html>") })
	p.Run(unpublished).WantFailed("it is a web page")
	p.Run(known).WantFailed("SHA-256 does not match")
	upstream.setSpoil(nil)
	for range 2 {
		for _, task := range []string{unpublished, known} {
			if got := p.Run(task).WantOK().Value("text"); got != "other" {
				t.Errorf("got %q", got)
			}
		}
		server.Close()
	}
}
