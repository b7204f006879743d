package cluster

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"example.com/runner/internal/value"
	"example.com/runner/runner"
)

// InstallSpec is what the installer of every distribution takes.
type InstallSpec struct {
	Version        string          `var:"version" doc:"An exact release such as v1.34.3+k3s1, or a channel such as stable, latest or v1.34. Only an exact release upgrades a node. Default: the installed version. A new node gets the cluster's version, and a new cluster gets runner's default."`
	HoldRunning    bool            `var:"hold_running" doc:"Keep the version that runs, with a warning if version differs."`
	AgentDowngrade bool            `var:"agent_downgrade" doc:"Let an agent go back to an older version, by one minor at most. rollback.yaml sets it."`
	CNI            string          `var:"cni" default:"cilium" choices:"cilium,calico,builtin,none" doc:"The pod network. builtin is the distribution's own, or a bridge on kubeadm. With none, you install one."`
	APIEndpoint    string          `var:"api_endpoint" doc:"The name or address, with a port if that is not 6443, at which nodes and the kubeconfig reach the API. Default: api_vip, else a server."`
	TLSSAN         []string        `var:"tls_san" doc:"More names and addresses for the API's certificate, beside api_vip and api_endpoint."`
	FeatureGates   map[string]bool `var:"feature_gates" doc:"Feature gates for every Kubernetes component, as in {Name: true}."`
	Ranges
}

// RancherSpec is what only k3s and RKE2 take.
type RancherSpec struct {
	InstallMethod     string       `var:"install_method" default:"artifact" choices:"artifact,script" doc:"artifact places the verified release. script runs the vendor's installer, which has no published checksum." instead:"kubeadm has no install script"`
	ClusterToken      string       `var:"cluster_token" secret:"true" doc:"The secret that nodes join with. Default: the cluster's, or a generated one." instead:"every join gets a short-lived token of its own"`
	Disable           []string     `var:"disable" doc:"Packaged components to leave out, such as traefik and servicelb; on RKE2, names like rke2-metrics-server." instead:"kubeadm installs only CoreDNS and kube-proxy"`
	SecretsEncryption *bool        `var:"secrets_encryption" doc:"Encrypt Secrets at rest; RKE2 always does. It cannot change later. Default: on for a new cluster." instead:"give the API server an encryption-provider-config through kubeadm_cluster_config"`
	DataDir           string       `var:"data_dir" doc:"Where the node keeps its data. It cannot change later. Default: the distribution's folder." instead:"set root in containerd_config"`
	ServerConfig      *runner.Dict `var:"server_config" doc:"Any other keys of a server's config.yaml." instead:"use kubeadm_cluster_config"`
	AgentConfig       *runner.Dict `var:"agent_config" doc:"Any other keys of an agent's config.yaml." instead:"use kubelet_config"`
	Registries        *runner.Dict `var:"registries" doc:"The content of registries.yaml: mirrors and configs." instead:"use containerd_config, or give containerd hosts.toml files"`
	EmbeddedRegistry  *bool        `var:"embedded_registry" doc:"Share images between nodes. Without mirrors in registries, it serves all registries. Default: off for a new cluster." instead:"use kubeadm_images to preload images"`
}

// RefuseRancherSpec refuses those variables for a distribution that would ignore them.
func RefuseRancherSpec(h runner.Reader, d DistributionName) error {
	var findings []error
	for field := range reflect.TypeFor[RancherSpec]().Fields() {
		var given any
		name := field.Tag.Get("var")
		_, err := h.Var(name, &given)
		if !slices.Contains([]string{"None", "False", "''", "[]", "{}"}, value.Repr(given)) {
			err = runner.Hint(fmt.Errorf("%s has no effect with distribution %s", name, d), "leave it out; %s", field.Tag.Get("instead"))
		}
		findings = append(findings, err)
	}
	return errors.Join(findings...)
}

// KubeadmSpec is what only kubeadm takes.
type KubeadmSpec struct {
	ClusterConfig         *runner.Dict  `yaml:"cluster_config" var:"kubeadm_cluster_config" doc:"Fields of kubeadm's ClusterConfiguration (v1beta4), such as imageRepository. They cannot change later; api_server_args and the like can."`
	KubeProxyConfig       *runner.Dict  `var:"kube_proxy_config" doc:"Fields of the KubeProxyConfiguration. They cannot change later; kube_proxy_args can."`
	KubeletConfig         *runner.Dict  `var:"kubelet_config" doc:"Fields of the node's KubeletConfiguration."`
	Schedulable           *bool         `yaml:"schedulable" var:"kubeadm_schedulable" doc:"Whether a server takes ordinary pods. Default: only if the group agents has no other hosts."`
	Images                []string      `yaml:"images" var:"kubeadm_images" split:"false" doc:"Image archives (.tar, .tar.gz) on the operator's machine, or folders of them. They are loaded where an image is missing or differs."`
	IgnorePreflightErrors []string      `yaml:"ignore_preflight_errors" var:"kubeadm_ignore_preflight_errors" doc:"Names of kubeadm's own checks that only warn, such as NumCPU."`
	Timeout               time.Duration `yaml:"timeout" var:"kubeadm_timeout" default:"10m" positive:"true" doc:"How long each step of kubeadm, and each wait, may take."`
}

// RuntimeSpec is the container runtime and the tools of a kubeadm node.
type RuntimeSpec struct {
	ContainerdSource  string       `var:"containerd_source" default:"release" choices:"release,package" doc:"Whether containerd and runc are upstream's releases or the operating system's packages. It cannot change later."`
	ContainerdVersion string       `var:"containerd_version" doc:"The release of containerd. Default: the installed version, else runner's default."`
	ContainerdConfig  *runner.Dict `var:"containerd_config" doc:"Merged over the generated config.toml; null removes a key. Its version is 3 with a release of containerd 2, else 2, unless given here."`
	RuncVersion       string       `yaml:"runc_version" var:"kubeadm_runc_version" doc:"The release of runc. Default: the installed version, else runner's default."`
	CNIPluginsVersion string       `yaml:"cni_plugins_version" var:"kubeadm_cni_plugins_version" doc:"The release of the reference CNI plugins. Default: the installed version, else runner's default."`
	Crictl            bool         `yaml:"crictl" var:"kubeadm_crictl" default:"true" doc:"Install crictl. false removes nothing."`
	CrictlVersion     string       `yaml:"crictl_version" var:"kubeadm_crictl_version" doc:"The release of crictl. Default: one for the node's Kubernetes minor version."`
	Nerdctl           bool         `yaml:"nerdctl" var:"kubeadm_nerdctl" default:"true" doc:"Install nerdctl. false removes nothing."`
	NerdctlVersion    string       `yaml:"nerdctl_version" var:"kubeadm_nerdctl_version" doc:"The release of nerdctl. Default: the installed version, else runner's default."`
}

type downloadSpec struct {
	Proxy         string   `var:"node_proxy" doc:"The URL of a proxy for the node's containerd, packages and downloads."`
	NoProxy       []string `var:"node_no_proxy" doc:"More names and ranges that bypass the proxy."`
	CAFiles       []string `var:"node_ca_files" doc:"PEM files on the operator's machine, with CAs for the node to trust."`
	Architectures []string `var:"bundle_architectures" doc:"The architectures that a bundle serves for this host. Default: amd64."`
	Folder        string   `var:"bundle_folder" doc:"Where a bundle is made. Default: artifact_source."`
	Images        []string `var:"bundle_images" doc:"More images for a bundle to hold for this host."`
	BundleSpec
}

// BundleSpec is how a bundle is collected.
type BundleSpec struct {
	From       string            `yaml:"from" var:"bundle_from" doc:"An artifact source to collect a bundle from, in place of upstream."`
	Registries map[string]string `yaml:"registries" var:"bundle_registries" doc:"From a registry, or * for all others, to the HOST/PATH that a bundle's images are pulled from. With http:// before it, there is no TLS. Images keep their names."`
	SkipImages []string          `yaml:"skip_images" var:"bundle_skip_images" doc:"Images that a bundle leaves to a registry, by the start of their full names; * for all. The archives of k3s and RKE2 are still collected."`
}
