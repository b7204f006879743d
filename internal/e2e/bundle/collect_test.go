package bundle

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/outside"
	"example.com/runner/internal/testing/simulated"
)

func TestCollectsWhatEachArchitectureNeeds(t *testing.T) {
	p := newProject(t)
	p.Write(t, "group_vars/all.yaml", "bundle_images: ["+toolImage+"]")
	p.collect(t, "--check").WantChanged("collect k3s/" + older + "/k3s-arm64")
	if _, err := os.Stat(filepath.Join(p.Dir, "bundle")); err == nil {
		t.Error("check mode made the folder")
	}
	p.collect(t).WantChanged("the channel k3s stable is "+older, "not collected: the image "+toolImage+" for arm64, which is not published")
	p.wantFiles(t, filesOf(older)...)
	m := p.manifest(t)
	if m.Format != 1 || m.Unfinished || !slices.Equal(m.Architectures, []string{"amd64", "arm64"}) {
		t.Errorf("the manifest is %+v", m)
	}
	var archives []string
	for _, a := range m.Archives {
		archives = append(archives, fmt.Sprint(a.Image, " ", a.Architecture, " ", a.ServersOnly))
		if a.Image != "" && !bytes.Contains(p.read(t, a.Path), outside.Layer(a.Image, a.Architecture)) {
			t.Errorf("%s lacks the layer of %s for %s", a.Path, a.Image, a.Architecture)
		}
	}
	wantSame(t, archives, " amd64 false", " arm64 false", shopImage+" amd64 false", shopImage+" arm64 false", vipImage+" amd64 true", toolImage+" amd64 false")

	p.Take()
	p.SetStable(newer)
	p.collect(t).WantUnchanged("the channel k3s stable is " + older)
	requests := p.Take()
	wantSame(t, slices.Concat(holding("/channels", requests), holding(".tar.zst", requests), holding("k3s-arm64", requests)))

	p.verify(t, "-i", "inventory.yaml").WantOK("every file is intact", "12 files, of which 6 are image archives")
	p.verify(t, "-i", "inventory.yaml", "-e", "version="+newer).WantFailed("the bundle lacks k3s/" + newer + "/k3s")
	p.verify(t, "-i", "inventory.yaml", "-e", "version=latest").WantFailed("the bundle lacks channel latest of k3s")
	p.verify(t, "-i", "inventory.yaml", "-e", "bundle_images=lab.invalid/other:1").WantFailed("the image lab.invalid/other:1 for amd64")
	p.verify(t, "-i", "inventory.yaml", "--arch", "armv7l").WantFailed("the bundle lacks the architecture arm")
	wantSame(t, p.Take())

	p.Write(t, "bundle/notes.txt", "not the bundle's")
	p.collect(t, "-e", "version="+newer).WantChanged()
	must(t, os.Remove(filepath.Join(p.Dir, "bundle/notes.txt")))
	p.wantFiles(t, filesOf(newer)...)
}

func TestTheSameInventoryGivesTheSameBundle(t *testing.T) {
	p := newProject(t)
	p.collect(t).WantChanged()
	const other = "{{ it's }} text"
	p.collect(t, other).WantChanged()
	if first, second := p.read(t, "bundle.json"), p.read(t, "../"+other+"/bundle.json"); !bytes.Equal(first, second) {
		t.Errorf("the first is\n%s\nand the second\n%s", first, second)
	}
}

func TestAChartOfOnesOwnComesFromItsRepository(t *testing.T) {
	p := newProject(t)
	pinned := "lab.invalid/shop@" + p.Registry.Add(t, shopImage, "amd64", "arm64")
	p.Write(t, "own.yaml", `- hosts: localhost
  gather_facts: false
  vars:
    chart: {name: shop, release_namespace: shop, chart_ref: shop, chart_version: 1.0.0, chart_repo_url: `+outside.MirrorURL+`/shop/1.0.0}
  tasks:
    - bundle_needs: {module: helm, arguments: "{{ chart | combine({'values': {'image': item}}) }}"}
      loop: ["`+strings.Replace(pinned, "@", ":1@", 1)+`", lab.invalid/moving]
    - bundle_save: {dest: bundle, registries: "{{ bundle_registries }}", skip_images: [lab.invalid/mov]}
`)
	p.Run(t, "play", "own.yaml", "-i", "inventory.yaml").WantChanged()
	p.wantFiles(t, "shop/1.0.0/shop-1.0.0.tgz")
	m := p.manifest(t)
	if len(m.Archives) != 1 || m.Archives[0].Image != pinned {
		t.Errorf("the archives are %+v, want one of %s", m.Archives, pinned)
	}
	wantSame(t, m.NotCollected, "the image lab.invalid/moving:latest, which is skipped",
		"a registry for lab.invalid/moving: Deployment shop pulls it at every start, unless you set its pull policy to IfNotPresent")
}

func TestRKE2GetsTheArchivesOfItsOwnNetwork(t *testing.T) {
	p := newProject(t)
	const version = "v1.33.4+rke2r1"
	needed := []string{"rke2.linux-amd64.tar.gz", "rke2-images-core.linux-amd64.tar.zst", "rke2-images-canal.linux-amd64.tar.zst", "rke2-images-traefik.linux-amd64.tar.zst"}
	p.PublishMadeUp(t, "rke2/"+version, "amd64", append(needed, "rke2-images-cilium.linux-amd64.tar.zst")...)
	p.collect(t, "--arch", "amd64", "-e", "{distribution: rke2, addons: [], version: "+version+"}").WantChanged()
	p.wantFiles(t, under("rke2/"+version, append(needed, "sha256sum-amd64.txt")...)...)
}

// The images of upstream's charts and manifests cannot be had, so they are skipped, and show by name.
func TestTheExamplesNameTheirImages(t *testing.T) {
	for example, c := range map[string]struct {
		vars   string
		images []string
	}{
		"k3s": {"{version: " + older + ", metallb_pools: [{addresses: [192.0.2.200/32]}]}", []string{"quay.io/tigera/operator:", "quay.io/calico/node:v3.32.1",
			"quay.io/metallb/speaker:v0.16.1", "ghcr.io/kube-vip/kube-vip:"}},
		"rke2": {"{version: v1.33.4+rke2r1, cilium_version: 1.20.0}", []string{"quay.io/cilium/cilium@sha256:", "quay.io/cilium/operator-generic@sha256:",
			"nvcr.io/nvidia/k8s-device-plugin:v0.20.0"}},
	} {
		t.Run(example, func(t *testing.T) {
			p := newProject(t)
			p.PublishMadeUp(t, "rke2/v1.33.4+rke2r1", "amd64", "rke2.linux-amd64.tar.gz", "rke2-images-core.linux-amd64.tar.zst")
			for _, name := range []string{"calico/v3.32.1/operator-crds.yaml", "calico/v3.32.1/tigera-operator.yaml", "metallb/v0.16.1/metallb-native.yaml",
				"nvidia-device-plugin/v0.20.0/nvidia-device-plugin.yml", "cilium/cilium-1.20.0.tgz"} {
				text, found := simulated.Upstream(t, name)
				if !found {
					t.Skip("needs upstream's files under RUNNER_UPSTREAM_DATA")
				}
				p.Publish(t, strings.Replace(name, "cilium/", "cilium/1.20.0/", 1), []byte(text), "")
			}
			flags := []string{"-i", filepath.Join(lab.Root(), "inventory/examples", example+".yaml"), "-e", c.vars,
				"-e", "{bundle_skip_images: ['*'], runner_state_dir: " + t.TempDir() + "}"}
			p.Run(t, append([]string{"bundle", "bundle", "--from", p.Mirror}, flags...)...).WantChanged()
			p.verify(t, flags...).WantOK()
			for _, image := range c.images {
				if notes := p.manifest(t).NotCollected; len(holding("the image "+image, notes)) != 1 {
					t.Errorf("want %s once in %q", image, notes)
				}
			}
			wantSame(t, p.Take())
		})
	}
}
