package kubeadm

import (
	"errors"
	"fmt"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/controlplane"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/cluster/internal/nodemeta"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
)

const (
	builtinCNI  = "builtin"
	fromPackage = "package"
)

type installArgs struct {
	Role cluster.Role `yaml:"role" derive:"role" required:"true" choices:"server,agent" doc:"server is a control plane node, and agent a worker. Default: server in the group servers, and agent in the group agents."`
	cluster.InstallSpec
	cluster.NodeArgs
	cluster.KubeadmSpec
	cluster.RuntimeSpec
	NVIDIARuntime bool            `yaml:"nvidia_runtime" var:"gpu" doc:"Give containerd the runtime handler nvidia."`
	KubeProxy     bool            `yaml:"kube_proxy" derive:"kube_proxy_unless_cilium" default:"true" doc:"Run kube-proxy. It is off if cni is cilium and cilium_kube_proxy_replacement is true."`
	NodeTaints    nodemeta.Taints `var:"node_taints"`

	controlplane.Options
	artifact.Args
	Versions versions.Args `yaml:",inline"`

	Only    string `yaml:"only" choices:"images,programs" doc:"Do nothing but load the images; or give a new node its programs and images, and neither bootstrap nor join a cluster."`
	Restart bool   `yaml:"restart" default:"true" doc:"Upgrade an established node, and restart its services when their files changed. Otherwise restart_needed says so."`
}

// pins are the versions that the user chose, by component.
func (a installArgs) pins() map[string]string {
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
		if keys := strings.Split(owned.field, "."); dig(manifests.FieldsOf(owned.overrides), keys[:len(keys)-1]...)[keys[len(keys)-1]] != nil {
			findings = append(findings, runner.Hint(fmt.Errorf("%s cannot set %s", owned.name, owned.field), "%s", owned.remedy))
		}
	}
	return errors.Join(findings...)
}
