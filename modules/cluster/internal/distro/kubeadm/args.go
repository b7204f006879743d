package kubeadm

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/controlplane"
	"example.com/runner/modules/cluster/internal/nodemeta"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
)

const (
	builtinCNI  = "builtin"
	fromPackage = "package"
)

type (
	artifactArgs = artifact.Args
	versionsArgs = versions.Args
)

type installArgs struct {
	Role        cluster.Role `yaml:"role" required:"true" choices:"server,agent" doc:"server is a control plane node, and agent a worker."`
	Version     string       `yaml:"version" doc:"A release such as v1.34.3, or a channel: stable, latest or v1.34. Default: what the node or its cluster runs, else the versions table's."`
	HoldRunning bool         `yaml:"hold_running" doc:"Keep the version that the node runs, with a warning if version differs."`
	cluster.NodeArgs
	clusterArgs
	NodeTaints  nodemeta.Taints `yaml:"node_taints" doc:"Taints that a new node registers with, so that no pod gets there first. The module node_taints keeps them true."`
	Schedulable *bool           `yaml:"schedulable" doc:"Whether a server takes ordinary pods. Default: only if the group agents has no other hosts."`

	KubeletConfig         *runner.Dict `yaml:"kubelet_config" doc:"Fields of this node's KubeletConfiguration."`
	Images                []string     `yaml:"images" split:"false" doc:"Image archives on the operator's machine, or folders of them, to load into containerd."`
	IgnorePreflightErrors []string     `yaml:"ignore_preflight_errors" doc:"Names of kubeadm's own checks that only warn, such as NumCPU."`
	controlplane.Options
	runtimeArgs
	artifactArgs
	versionsArgs

	Only    string        `yaml:"only" choices:"images,programs" doc:"Do nothing but load the images; or give a new node its programs and images, and neither found nor join a cluster."`
	Restart bool          `yaml:"restart" default:"true" doc:"Upgrade an established node, and restart its services when their files changed. Otherwise restart_needed says so."`
	Timeout time.Duration `yaml:"timeout" default:"10m" doc:"How long each step of kubeadm, and each wait, may take."`
}

// clusterArgs are fixed when the cluster is founded.
type clusterArgs struct {
	APIEndpoint     string          `yaml:"api_endpoint" doc:"The name or address, and port, at which nodes reach the API. Default: api_vip, else the founding server's address."`
	CNI             string          `yaml:"cni" default:"none" choices:"builtin,cilium,calico,none" doc:"builtin sets up a bridge, with routes between nodes. The others leave the pod network to something else."`
	ClusterCIDR     string          `yaml:"cluster_cidr" doc:"The pod range, or one of each family with a comma between. Default: 10.244.0.0/16."`
	ServiceCIDR     string          `yaml:"service_cidr" doc:"The service range, or one of each family. Default: 10.96.0.0/16."`
	TLSSAN          []string        `yaml:"tls_san" doc:"More names and addresses for the API's certificate."`
	FeatureGates    map[string]bool `yaml:"feature_gates" doc:"Kubernetes feature gates, for every component."`
	ClusterConfig   *runner.Dict    `yaml:"cluster_config" doc:"Fields of kubeadm's ClusterConfiguration (v1beta4), such as imageRepository."`
	KubeProxy       bool            `yaml:"kube_proxy" default:"true" doc:"Run kube-proxy. Turn it off for a CNI that replaces it."`
	KubeProxyConfig *runner.Dict    `yaml:"kube_proxy_config" doc:"Fields of the KubeProxyConfiguration."`
}

type runtimeArgs struct {
	ContainerdSource  string       `yaml:"containerd_source" default:"release" choices:"release,package" doc:"Whether containerd and runc are upstream's releases or the operating system's packages."`
	ContainerdVersion string       `yaml:"containerd_version" doc:"Default, as for each component: what an established node has, else the versions table's."`
	ContainerdConfig  *runner.Dict `yaml:"containerd_config" doc:"Merged over the generated config.toml. Its version is 3 with a release of containerd 2, else 2, unless given here."`
	NVIDIARuntime     bool         `yaml:"nvidia_runtime" doc:"Give containerd the runtime handler nvidia."`
	RuncVersion       string       `yaml:"runc_version" doc:"The release of runc."`
	CNIPluginsVersion string       `yaml:"cni_plugins_version" doc:"The release of the reference CNI plugins."`
	Crictl            bool         `yaml:"crictl" default:"true" doc:"Install crictl."`
	CrictlVersion     string       `yaml:"crictl_version" doc:"The release of crictl. Default: one for the node's Kubernetes minor version."`
	Nerdctl           bool         `yaml:"nerdctl" default:"true" doc:"Install nerdctl."`
	NerdctlVersion    string       `yaml:"nerdctl_version" doc:"The release of nerdctl."`
}

// pins are the versions that the user chose, by component.
func (a runtimeArgs) pins() map[string]string {
	return map[string]string{"containerd": a.ContainerdVersion, "runc": a.RuncVersion,
		"cni-plugins": a.CNIPluginsVersion, "crictl": a.CrictlVersion, "nerdctl": a.NerdctlVersion}
}

func (a installArgs) Validate() error {
	_, versionErr := versions.ParseRequest(distributionName, a.Version)
	_, settingsErr := a.settings()
	findings := []error{versionErr, settingsErr, a.checkOverrides(), a.checkOptions()}
	for _, component := range componentNames {
		pin, argument := a.pins()[component], strings.ReplaceAll(component, "-", "_")+"_version"
		if pin == "" {
			continue
		}
		if _, err := versions.Parse(pin); err != nil {
			findings = append(findings, fmt.Errorf("%s: %w", argument, err))
		} else if a.ContainerdSource == fromPackage && (component == "containerd" || component == "runc") {
			findings = append(findings, runner.Hint(fmt.Errorf("%s has no effect when containerd_source is package", argument), "leave one of them out"))
		}
	}
	if _, err := containerdConfig(2, "", a.NVIDIARuntime, a.ContainerdConfig); err != nil {
		findings = append(findings, err)
	}
	if a.Role == cluster.Server && !a.KubeProxy && (a.CNI == builtinCNI || a.CNI == "calico") {
		findings = append(findings, runner.Hint(fmt.Errorf(cluster.NoProxyProblem, a.CNI), cluster.NoProxyRemedy))
	}
	if a.Timeout <= 0 {
		findings = append(findings, errors.New("timeout must be more than zero"))
	}
	return errors.Join(findings...)
}

// checkOverrides refuses a field that an argument sets, so that the two cannot disagree.
func (a installArgs) checkOverrides() error {
	var findings []error
	for _, owned := range []struct {
		name          string
		overrides     *runner.Dict
		field, remedy string
	}{
		{"cluster_config", a.ClusterConfig, "kubernetesVersion", "set version instead"},
		{"cluster_config", a.ClusterConfig, "controlPlaneEndpoint", "set api_endpoint instead"},
		{"cluster_config", a.ClusterConfig, "networking.podSubnet", "set cluster_cidr instead"},
		{"cluster_config", a.ClusterConfig, "networking.serviceSubnet", "set service_cidr instead"},
		{"cluster_config", a.ClusterConfig, "apiServer.certSANs", "set tls_san instead"},
		{"cluster_config", a.ClusterConfig, "certificatesDir", "leave it out: certificates are kept in " + pkiDir},
		{"cluster_config", a.ClusterConfig, "proxy", "set kube_proxy instead"},
		{"kube_proxy_config", a.KubeProxyConfig, "clusterCIDR", "set cluster_cidr instead"},
	} {
		var found any = owned.overrides
		for key := range strings.SplitSeq(owned.field, ".") {
			d, _ := found.(*value.Dict)
			found, _ = d.Get(key)
		}
		if found != nil {
			findings = append(findings, runner.Hint(fmt.Errorf("%s cannot set %s", owned.name, owned.field), "%s", owned.remedy))
		}
	}
	return errors.Join(findings...)
}
