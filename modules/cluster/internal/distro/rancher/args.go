package rancher

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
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

type args struct {
	Role cluster.Role `yaml:"role" derive:"role" required:"true" choices:"server,agent" doc:"What the node is. Default: server in the group servers, and agent in the group agents."`
	cluster.InstallSpec
	Versions versions.Args `yaml:",inline"`
	cluster.RancherSpec
	artifact.Args

	ServerRole cluster.ServerRole `var:"server_role"`

	cluster.NodeArgs
	NodeTaints nodemeta.Taints `var:"node_taints"`
	Servers    []string        `yaml:"servers" doc:"The inventory hosts that are the cluster's servers. Default: the group servers."`

	KubeProxy *bool `yaml:"kube_proxy" derive:"kube_proxy" doc:"Run kube-proxy. Default: the opposite of cilium_kube_proxy_replacement, if that is set; else as the cluster has it; a new one has it unless cni is cilium."`
	controlplane.Options

	Only    string        `yaml:"only" choices:"registries,images,programs" doc:"Update nothing but registries.yaml, or nothing but the images of a bundle, on a node that is installed; or install the program and its files, and start nothing."`
	Restart bool          `yaml:"restart" default:"true" doc:"Restart a running node that needs it. Otherwise only return restart_needed."`
	Wait    time.Duration `yaml:"wait" var:"node_start_timeout"`
}

func (a args) isServer() bool { return a.Role == cluster.Server }

// extraConfig is the user's own keys for this node's role.
func (a args) extraConfig() *runner.Dict {
	if a.isServer() {
		return a.ServerConfig
	}
	return a.AgentConfig
}

var gateShape = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*$`)

func (a args) validate(p product) error {
	_, versionErr := versions.ParseRequest(p.Name(), a.Version)
	_, endpointErr := cluster.APIEndpoint(a.APIEndpoint, a.APIVIP)
	_, _, rangesErr := a.Prefixes(p.Name())
	findings := []error{versionErr, endpointErr, rangesErr, checkToken(a.Role, a.ClusterToken), checkRegistries(a.Registries), a.validateServerRole(), a.validateOptions(p)}
	refuse := func(wrong bool, remedy, format string, details ...any) {
		if wrong {
			findings = append(findings, runner.Hint(fmt.Errorf(format, details...), "%s", remedy))
		}
	}
	refuse(a.DataDir != "" && (!path.IsAbs(a.DataDir) || path.Clean(a.DataDir) == "/" || strings.Contains(a.DataDir, "\n")),
		"give an absolute path, such as /srv/"+p.name(), "data_dir %q is not a folder of its own", a.DataDir)
	refuse(a.isServer() && a.KubeProxy != nil && !*a.KubeProxy && !a.mayReplaceKubeProxy(p), cluster.NoProxyRemedy, cluster.NoProxyProblem, a.CNI)
	refuse(!p.choosesStore && a.SecretsEncryption != nil && !*a.SecretsEncryption, "remove secrets_encryption", "%s always encrypts Secrets", p.name())
	for gate := range a.FeatureGates {
		refuse(!gateShape.MatchString(gate), "write it like {InPlacePodVerticalScaling: true}", "%q is not the name of a feature gate", gate)
	}
	for rawKey, v := range a.extraConfig().All() {
		key := value.Text(rawKey)
		findings = append(findings, p.checkKey(a.Role, key))
		_, isNumber := v.(int)
		_, isSetting := flagValues(v)
		refuse(!isSetting, "give text, a number, true, false or a list of those", "%s_config has a value for %s that is no setting", a.Role, key)
		refuse(key == "write-kubeconfig-mode" && isNumber, `quote it: "0600"`, "write-kubeconfig-mode was read as the number %v", v)
		refuse(key == p.cniKey && a.CNI != "builtin" && value.Text(v) != "none", "set cni: builtin to choose among the distribution's own networks",
			"server_config sets %s, but cni is %s", key, a.CNI)
	}
	return errors.Join(findings...)
}

// mayReplaceKubeProxy is true also for a network of the user's choice, and for RKE2's own Cilium and Calico, which their charts can set up so.
func (a args) mayReplaceKubeProxy(p product) bool {
	chosen := merge(nil, source{entries: a.askedInConfig()}).items(p.cniKey)
	return a.CNI == "cilium" || a.CNI == "none" || a.CNI == "builtin" &&
		slices.ContainsFunc(chosen, func(name string) bool { return name == "none" || name == "cilium" || name == "calico" })
}
