package airgap

import (
	"path/filepath"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/outside"
	"example.com/runner/internal/testing/standin"
)

// Upstream's digests cannot be made up.
const unpinnedCilium = `cilium_values:
  image: {useDigest: false}
  operator: {image: {useDigest: false}}
  envoy: {image: {useDigest: false, tag: v1}}
`

func newStandinSite(t *testing.T, releases ...string) *site {
	l := lab.New(t, 2)
	mirror := standin.Source(t, l, releases...)
	settings := "version: stable\naddons: [{name: shop, values: {image: 'lab.invalid/shop:1'}}]\n"
	if standin.HasCilium() {
		settings += unpinnedCilium
	}
	s := newSite(t, l, mirror, standin.Vars(mirror, releases[0]), settings)
	s.SetStable(releases[0])
	for _, image := range []string{"lab.invalid/shop:1", "lab.invalid/shop:2", "quay.io/cilium/cilium:v" + standin.Cilium,
		"quay.io/cilium/operator-generic:v" + standin.Cilium, "quay.io/cilium/cilium-envoy:v1"} {
		s.Registry.Add(t, image, "amd64", "arm64")
	}
	return s
}

const environmentScript = `tr '\0' '\n' </proc/$(systemctl show --value -p MainPID "$1")/environ`

func TestK3s(t *testing.T) {
	s := newStandinSite(t, standin.K3s, standin.K3sRespin)
	for _, version := range []string{standin.K3s, standin.K3sRespin} {
		s.PublishMadeUp(t, "k3s/"+version, "amd64", "k3s-airgap-images-amd64.tar.zst")
	}
	const images, trusted = "cd /var/lib/rancher/k3s/agent/images; ls; k3s ctr images list; head -qn1 *.zst", "cat /etc/ssl/certs/ca-certificates.crt"
	system := s.agent.Run(t, trusted)
	s.collect(t)

	step(t, "a damaged bundle is refused before any host is touched", func(t *testing.T) {
		before := s.Fingerprint(t)
		name, undo := s.damage(t, "images/amd64/shop-*")
		s.play(t, "site.yaml").WantFailed(name, "this copy of the bundle is damaged")
		undo()
		before.WantUnchanged(t)
	})

	step(t, "the bundle alone builds the cluster", func(t *testing.T) {
		s.play(t, "site.yaml").WantChanged()
		wantIn(t, s.agent.Run(t, images), map[string]bool{"lab.invalid/shop:1": true, standin.K3s + "/k3s-airgap-images": true, "quay.io/cilium/cilium:": standin.HasCilium()})
		wantIn(t, s.agent.Run(t, environmentScript, "k3s-agent"), map[string]bool{"CONTAINERD_HTTPS_PROXY=http://someone:": true, ",.svc,": true, "\nHTTPS_PROXY=": false})
		if s.agent.Run(t, trusted) == system {
			t.Error("the agent trusts no further authority")
		}
		processes := standin.Processes(t, s.Hosts...)
		s.play(t, "site.yaml").WantUnchanged()
		wantIn(t, standin.Processes(t, s.Hosts...), map[string]bool{processes: true})
	})

	step(t, "a new image is loaded without a restart", func(t *testing.T) {
		lab.Full(t)
		processes := standin.Processes(t, s.Hosts...)
		s.change(t, "addons: [{name: shop, values: {image: 'lab.invalid/shop:2'}}]")
		s.play(t, "site.yaml").WantFailed("the bundle lacks the image lab.invalid/shop:2 for amd64")
		s.collect(t)
		s.play(t, "site.yaml").WantChanged("load the image lab.invalid/shop:2")
		wantIn(t, s.agent.Run(t, images), map[string]bool{"lab.invalid/shop:2": true, "-shop-1-": false})
		wantIn(t, standin.Processes(t, s.Hosts...), map[string]bool{processes: true})
	})

	step(t, "an upgrade replaces the release's archive", func(t *testing.T) {
		lab.Full(t)
		s.change(t, "version: "+standin.K3sRespin)
		s.play(t, "upgrade.yaml").WantFailed("the bundle lacks", standin.K3sRespin)
		s.collect(t)
		s.play(t, "upgrade.yaml").WantChanged()
		wantIn(t, s.agent.Run(t, "k3s --version; "+images), map[string]bool{standin.K3sRespin + "/k3s-airgap-images": true, standin.K3s: false})
		s.play(t, "site.yaml").WantUnchanged()
	})

	step(t, "the proxy and the authority are taken away again", func(t *testing.T) {
		lab.Full(t)
		s.change(t, "node_proxy: ''\nnode_ca_files: []")
		s.play(t, "site.yaml").WantChanged()
		wantIn(t, s.agent.Run(t, environmentScript+"; ls /etc/rancher/k3s", "k3s-agent"), map[string]bool{"PROXY": false, "egress": false})
		if s.agent.Run(t, trusted) != system {
			t.Error("the agent's authorities are not as they were")
		}
		s.play(t, "site.yaml").WantUnchanged()
	})
}

// The bundle is on a server with a private authority, and each node downloads from there through the proxy.
func TestRKE2FromAServer(t *testing.T) {
	lab.Full(t)
	s := newStandinSite(t, standin.RKE2)
	s.PublishMadeUp(t, "rke2/"+standin.RKE2, "amd64", "rke2-images-core.linux-amd64.tar.zst", "rke2-images-canal.linux-amd64.tar.zst")
	s.collect(t, filepath.Join(s.Mirror, "bundle"))
	s.change(t, "artifact_source: "+outside.MirrorURL+"/bundle/bundle.json\nartifact_download: node")
	served := []string{outside.MirrorHost + ":443", outside.MirrorHost + "/bundle/"}
	s.play(t, "site.yaml", served...).WantChanged()
	wantIn(t, s.agent.Run(t, "cd /var/lib/rancher/rke2; ls agent/images; bin/ctr images list"), map[string]bool{"rke2-images-core": true, "lab.invalid/shop:1": true})
	wantIn(t, s.agent.Run(t, environmentScript, "rke2-agent"), map[string]bool{"\nHTTPS_PROXY=http://someone:": true})
	s.play(t, "site.yaml", served...).WantUnchanged()
}
