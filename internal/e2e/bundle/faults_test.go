package bundle

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/testing/outside"
)

// download is a large file on its way into a bundle. kept is the start of its name there.
type download struct {
	path, kept string
	content    []byte
}

func downloads() map[string]download {
	program, layer := "k3s/"+older+"/k3s-arm64", outside.Layer(shopImage, "arm64")
	return map[string]download{
		"a file":  {"/" + program, program, outside.MadeUp(program)},
		"a layer": {fmt.Sprintf("/store/sha256:%x", sha256.Sum256(layer)), "images/arm64/shop", layer},
	}
}

// spoilt answers for the download alone.
func (d download) spoilt(answer func(http.ResponseWriter, *http.Request)) outside.Fault {
	return func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == d.path {
			answer(w, r)
		}
		return r.URL.Path == d.path
	}
}

const head = 1000

func (d download) sendHead(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", fmt.Sprint(len(d.content)))
	_, _ = w.Write(d.content[:head]) // the client's loss shows in the test
	w.(http.Flusher).Flush()
}

func (p project) wantUnfinished(t *testing.T, d download) {
	t.Helper()
	for name := range p.onDisk(t) {
		if strings.HasPrefix(name, d.kept) {
			t.Errorf("the bundle has %s", name)
		}
	}
	p.verify(t).WantFailed("the bundle is unfinished")
}

func TestABadDownloadNeverEntersTheBundle(t *testing.T) {
	for name, d := range downloads() {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.SetFault(d.spoilt(func(w http.ResponseWriter, _ *http.Request) {
				_, _ = w.Write(slices.Concat(d.content[1:], []byte("!")))
			}))
			p.collect(t).WantFailed("SHA-256 does not match")
			p.wantUnfinished(t, d)
			p.SetFault(d.spoilt(d.sendHead))
			p.collect(t).WantFailed("cut short")
			p.wantUnfinished(t, d)
			p.SetFault(nil)
			p.collect(t).WantChanged()
			p.wantFiles(t, filesOf(older)...)
		})
	}
}

func TestAKilledCollectionGoesOnWhereItStopped(t *testing.T) {
	for name, d := range downloads() {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.SetFault(d.spoilt(func(w http.ResponseWriter, r *http.Request) {
				d.sendHead(w, r)
				<-r.Context().Done()
			}))
			run := p.Command(t, collectArgs...)
			must(t, run.Start())
			partial := filepath.Join(p.Dir, "bundle/.partial", fmt.Sprintf("%x", sha256.Sum256(d.content)))
			for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
				if info, err := os.Stat(partial); err == nil && info.Size() == head {
					break
				} else if time.Now().After(deadline) {
					t.Fatal("the download never began")
				}
			}
			p.collect(t, "-e", "runner_state_dir="+t.TempDir()).WantFailed("another run is collecting")
			must(t, run.Process.Kill())
			_ = run.Wait() // it was killed
			p.wantUnfinished(t, d)

			p.SetFault(nil)
			p.SetStable(newer)
			p.Take()
			p.collect(t).WantChanged()
			p.wantFiles(t, filesOf(older)...)
			requests := p.Take()
			if got := holding(d.path, requests); len(got) != 1 || !strings.HasSuffix(got[0], fmt.Sprintf(" bytes=%d-", head)) {
				t.Errorf("want one request for the rest, got %q", got)
			}
			wantSame(t, holding("images-amd64.tar.zst", requests))
		})
	}
}

func TestAFailedUpdateLeavesTheBundleAsItWas(t *testing.T) {
	p := newProject(t)
	p.collect(t).WantChanged()
	p.SetFault(download{path: "/k3s/" + newer + "/k3s-arm64"}.spoilt(http.NotFound))
	p.collect(t, "-e", "version="+newer).WantFailed("k3s-arm64", "404")
	p.verify(t, "-i", "inventory.yaml").WantOK()
}

func TestDamageIsNamedAndMended(t *testing.T) {
	p := newProject(t)
	p.collect(t).WantChanged()
	program, archive := "k3s/"+older+"/k3s", p.manifest(t).Archives[0].Path
	p.Write(t, "bundle/"+program, strings.ToUpper(string(p.read(t, program))))
	p.Write(t, "bundle/"+archive, string(p.read(t, archive)[:5000]))
	must(t, os.Remove(filepath.Join(p.Dir, "bundle/shop/1.0.0/banner.yaml")))
	p.verify(t).WantFailed(program+" is damaged", archive+" is damaged", "banner.yaml is missing")
	p.collect(t).WantChanged()
	p.verify(t).WantOK()
}

func TestRefusals(t *testing.T) {
	p := newProject(t)
	p.collect(t, "-e", "{bundle_images: [lab.invalid/a:1, lab.invalid/b:1], version: v1.33.9+k3s1}").
		WantFailed("look up the image lab.invalid/a:1", "look up the image lab.invalid/b:1", "sha256sum-arm64.txt", "404")
	p.collect(t, "-e", "artifact_source="+outside.MirrorURL).WantFailed("a bundle is made in a folder")
	p.collect(t, "--arch", "vax").WantFailed(`the architecture "vax"`)
	p.collect(t, "roles").WantFailed("holds files, and is no bundle")
	p.verify(t).WantFailed("has no bundle.json")
	for _, args := range [][]string{{"a", "b"}, {""}, {"--verify"}, {"--project", "roles"}, {"--limit", "servers"}} {
		if outcome := p.collect(t, args...); outcome.Exit != 4 {
			t.Errorf("%q gives status %d:\n%s", args, outcome.Exit, outcome.Output)
		}
	}
	trusting := p.Env
	p.Env = slices.DeleteFunc(slices.Clone(trusting), func(setting string) bool { return strings.HasPrefix(setting, "SSL_CERT_FILE=") })
	p.collect(t, "-e", "version="+older).WantFailed("unknown authority", "SSL_CERT_FILE")
	p.Env = trusting
	if _, err := os.Stat(filepath.Join(p.Dir, "bundle")); err == nil {
		t.Error("a refused run made the folder")
	}
	p.Write(t, "bundle/bundle.json", `{"format": 2}`)
	p.collect(t).WantFailed("its format is 2")
	p.verify(t).WantFailed("its format is 2")
}

func TestABundleOnAServer(t *testing.T) {
	p := newProject(t)
	p.collect(t, filepath.Join(p.Mirror, "served")).WantChanged()
	p.Write(t, "check.yaml", `- hosts: servers:agents
  gather_facts: false
  tasks:
    - {bundle_info: {artifact_source: "{{ artifact_source }}"}, register: source}
    - {import_role: {name: bundle}, when: source.found}
    - {bundle_check: {artifact_source: "{{ artifact_source }}", ask_hosts: false}, run_once: true, when: source.found}
`)
	check := []string{"play", "check.yaml", "-i", "inventory.yaml", "-e", "artifact_source=" + outside.MirrorURL + "/served"}
	p.Run(t, check...).WantOK("end it with /bundle.json")
	check[len(check)-1] += "/bundle.json"
	p.Run(t, check...).WantOK()
	must(t, os.Truncate(filepath.Join(p.Mirror, "served/k3s", older, "k3s"), 10))
	must(t, os.Remove(filepath.Join(p.Mirror, "served/k3s", older, "k3s-arm64")))
	p.Run(t, check...).WantFailed("it has 10 bytes", "this copy of the bundle is damaged")
}
