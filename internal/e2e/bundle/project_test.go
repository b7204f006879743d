// Package bundle tests "runner bundle" with the real program. What it downloads from is a stand-in, on loopback.
package bundle

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/outside"
)

const (
	older     = "v1.33.4+k3s1"
	newer     = "v1.34.3+k3s1"
	shopImage = "lab.invalid/shop:1"
	vipImage  = "lab.invalid/kube-vip:1"
	toolImage = "lab.invalid/tool:1"
)

// The hosts' names resolve nowhere: a bundle is made without them.
const inventory = `all:
  vars:
    distribution: k3s
    version: stable
    versions_file: versions.yaml
    cni: builtin
    api_vip: 192.0.2.10
    kube_vip_image: ` + vipImage + `
    addons: [{name: shop, values: {image: "` + shopImage + `"}}]
    artifact_source: bundle
    bundle_registries: {"*": ` + outside.RegistryHost + `}
  children:
    servers: {hosts: {one.invalid: }}
    agents: {hosts: {two.invalid: {bundle_architectures: [aarch64]}}}
`

type project struct {
	*lab.Project
	*outside.World
}

func newProject(t *testing.T) project {
	t.Helper()
	t.Parallel()
	p := project{&lab.Project{Dir: t.TempDir(), Home: t.TempDir()}, outside.New(t, t.TempDir())}
	proxy := httptest.NewServer(p.World)
	t.Cleanup(proxy.Close)
	p.Env = p.Environment(proxy.URL)
	p.Run(t, "init", ".").WantOK()
	p.Write(t, "inventory.yaml", inventory+"    local: {hosts: {localhost: {ansible_connection: local, runner_state_dir: "+t.TempDir()+"}}}\n")
	p.Write(t, "versions.yaml", outside.VersionsFile)
	p.Write(t, "addons/shop/addon.yaml", outside.ShopAddon)
	p.SetStable(older)
	for _, version := range []string{older, newer} {
		p.PublishMadeUp(t, "k3s/"+version, "amd64", "k3s", "k3s-airgap-images-amd64.tar.zst")
		p.PublishMadeUp(t, "k3s/"+version, "arm64", "k3s-arm64", "k3s-airgap-images-arm64.tar.zst")
	}
	p.PublishShop(t)
	p.Registry.Add(t, shopImage, "s390x", "amd64", "arm64")
	p.Registry.Add(t, vipImage, "amd64", "arm64")
	p.Registry.Add(t, toolImage, "amd64")
	return p
}

var collectArgs = []string{"bundle", "-i", "inventory.yaml", "--from", outside.MirrorURL}

func (p project) collect(t *testing.T, flags ...string) lab.Outcome {
	t.Helper()
	outcome := p.Run(t, slices.Concat(collectArgs, flags)...)
	if strings.Contains(outcome.Output, "hush") {
		t.Errorf("the proxy's password is in:\n%s", outcome.Output)
	}
	return outcome
}

func (p project) verify(t *testing.T, flags ...string) lab.Outcome {
	t.Helper()
	return p.Run(t, append([]string{"bundle", "--verify", "bundle"}, flags...)...)
}

// manifest is bundle.json as docs/air-gap.md describes it.
type manifest struct {
	Format        int
	Unfinished    bool
	Architectures []string
	Channels      map[string]string
	Files         map[string]entry
	Archives      []struct {
		Path, Architecture, Image, Digest string
		ServersOnly                       bool `json:"servers_only"`
	} `json:"image_archives"`
	NotCollected []string `json:"not_collected"`
}

type entry struct {
	SHA256 string
	Size   int
}

func (p project) read(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(p.Dir, "bundle", name))
	must(t, err)
	return content
}

func (p project) manifest(t *testing.T) (m manifest) {
	t.Helper()
	must(t, json.Unmarshal(p.read(t, "bundle.json"), &m))
	return m
}

// onDisk measures the bundle's files, but for the manifest, the lock and downloads under way.
func (p project) onDisk(t *testing.T) map[string]entry {
	t.Helper()
	files := map[string]entry{}
	must(t, fs.WalkDir(os.DirFS(filepath.Join(p.Dir, "bundle")), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && name[0] != '.' && name != "bundle.json" {
			content := p.read(t, name)
			files[name] = entry{fmt.Sprintf("%x", sha256.Sum256(content)), len(content)}
		}
		return err
	}))
	return files
}

// wantFiles requires a true manifest, and these files besides the archives of single images.
func (p project) wantFiles(t *testing.T, want ...string) {
	t.Helper()
	listed, have := p.manifest(t).Files, p.onDisk(t)
	if !maps.Equal(listed, have) {
		t.Errorf("the manifest lists\n%v\nand the folder has\n%v", listed, have)
	}
	wantSame(t, slices.DeleteFunc(slices.Collect(maps.Keys(have)), func(name string) bool { return strings.HasPrefix(name, "images/") }), want...)
}

func wantSame(t *testing.T, got []string, want ...string) {
	t.Helper()
	if got, want := slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		t.Errorf("got\n  %s\nwant\n  %s", strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

func under(folder string, names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, folder+"/"+name)
	}
	return paths
}

func filesOf(version string) []string {
	return slices.Concat(under("shop/1.0.0", "banner.yaml", "shop-1.0.0.tgz"), under("k3s/"+version, "k3s", "k3s-arm64",
		"k3s-airgap-images-amd64.tar.zst", "k3s-airgap-images-arm64.tar.zst", "sha256sum-amd64.txt", "sha256sum-arm64.txt"))
}

func holding(text string, lines []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !strings.Contains(line, text) })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
