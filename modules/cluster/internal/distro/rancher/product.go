package rancher

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
)

// product is the table of differences between k3s and RKE2.
type product struct {
	traits                  cluster.Traits
	releases, installScript string
	// assets names the release's file for each architecture.
	assets map[string]string
	// packaged means a tarball that brings its own units and kubectl, in place of one binary.
	packaged bool
	// proxyPrefix gives the proxy to containerd alone, so that the cluster's own traffic never meets it.
	// RKE2 needs the proxy itself: it pulls the image that holds its containerd.
	proxyPrefix string
	// otherPrefix is used where /usr/local cannot be.
	otherPrefix string
	// cniKey is the setting that "none" turns the built-in network off with, and withoutCNI what goes with it.
	cniKey, builtinCNI string
	withoutCNI         []string
	// choosesStore means that etcd and encrypted Secrets must be asked for.
	choosesStore bool
	// strictAgent means that a key which an agent does not know kills it.
	strictAgent bool
	// lacks are the keys of the shared lists that this product would drop.
	lacks []string
}

var (
	k3s = product{
		traits: k3sTraits(), releases: "https://github.com/k3s-io/k3s/releases/download", installScript: "https://get.k3s.io",
		assets:      map[string]string{"amd64": "k3s", "arm64": "k3s-arm64", "arm": "k3s-armhf", "s390x": "k3s-s390x"},
		otherPrefix: "/opt", cniKey: "flannel-backend", builtinCNI: "vxlan", withoutCNI: []string{"disable-network-policy"},
		proxyPrefix: "CONTAINERD_", choosesStore: true, strictAgent: true,
		lacks: []string{"cni", "ingress-controller", "enable-servicelb", "profile"},
	}
	rke2 = product{
		traits: rke2Traits(), releases: "https://github.com/rancher/rke2/releases/download", installScript: "https://get.rke2.io",
		assets:   map[string]string{"amd64": "rke2.linux-amd64.tar.gz", "arm64": "rke2.linux-arm64.tar.gz"},
		packaged: true, otherPrefix: "/opt/rke2", cniKey: "cni", builtinCNI: "canal",
		lacks: strings.Fields(`flannel-backend flannel-iface flannel-conf flannel-cni-conf flannel-ipv6-masq flannel-external-ip
			disable-network-policy disable-helm-controller https-listen-port advertise-port default-local-storage-path
			docker rootless prefer-bundled-bin vpn-auth vpn-auth-file`),
	}
)

func (p product) name() string { return p.traits.BinaryName }

// variable is the name of one of the product's environment variables.
func (p product) variable(suffix string) string { return strings.ToUpper(p.name()) + "_" + suffix }

func (p product) defaultConfigFile() string { return p.traits.ConfigDir + "/config.yaml" }

// defaults are the values that hold when no source sets a key, for the keys that we compare.
func (p product) defaults() map[string]string {
	defaults := map[string]string{
		"cluster-cidr": p.traits.PodRange, "service-cidr": p.traits.ServiceRange, "cluster-domain": "cluster.local",
		"data-dir": p.traits.DataDir, "private-registry": p.traits.ConfigDir + "/registries.yaml",
		"egress-selector-mode": "agent", p.cniKey: p.builtinCNI,
	}
	for _, key := range switchKeys {
		defaults[key] = "false"
	}
	return defaults
}

// release is the file to install on a machine, as uname -m names it.
func (p product) release(version versions.Version, machine string) (artifact.File, error) {
	arch, err := artifact.Architecture(machine)
	if err != nil || p.assets[arch] == "" {
		return artifact.File{}, runner.Hint(fmt.Errorf("%s is not released for %s", p.name(), machine),
			"use a host with one of these architectures: %s", strings.Join(slices.Sorted(maps.Keys(p.assets)), ", "))
	}
	return artifact.File{Component: p.name(), Version: version.String(), Checksums: "sha256sum-" + arch + ".txt",
		URL: p.releases + "/" + version.String() + "/" + p.assets[arch]}, nil
}

// joinURL is where a node joins. A port that the user gave is the API's, which is not RKE2's port for joins.
func (p product) joinURL(endpoint cluster.Endpoint) string {
	if p.traits.JoinPort != cluster.APIPort {
		endpoint.Port = 0
	}
	return endpoint.URL(p.traits.JoinPort)
}
