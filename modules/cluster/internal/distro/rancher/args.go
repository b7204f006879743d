package rancher

import (
	"cmp"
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
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
)

// versionArgs has a name of its own only because artifact.Args is embedded beside it.
type versionArgs = versions.Args

type args struct {
	Role        string `yaml:"role" required:"true" choices:"server,agent" doc:"What the node is."`
	Version     string `yaml:"version" doc:"An exact release, or a channel: stable, latest, testing or v1.NN. Without an exact release, an installed node keeps its version and a new one gets its cluster's."`
	HoldRunning bool   `yaml:"hold_running" doc:"Keep the version that runs, whatever version says."`
	versionArgs
	InstallMethod string `yaml:"install_method" default:"artifact" choices:"artifact,script" doc:"Place the verified release, or run the vendor's installer."`
	artifact.Args

	ServerRole cluster.ServerRole `yaml:"server_role" choices:"all,etcd,control-plane" doc:"The part of the control plane that a server runs. It can later become all, and nothing else. Default: all."`

	cluster.NodeArgs
	NodeTaints   []taint  `yaml:"node_taints" doc:"Taints that a new node registers with, as key=value:Effect."`
	Servers      []string `yaml:"servers" doc:"The inventory hosts that are the cluster's servers. Default: the group servers."`
	APIEndpoint  string   `yaml:"api_endpoint" doc:"The name or address that nodes join through. Default: api_vip, else a running server."`
	ClusterToken string   `yaml:"cluster_token" secret:"true" doc:"The secret that nodes join with. Default: the cluster's, or a generated one."`

	CNI               string          `yaml:"cni" default:"builtin" doc:"builtin keeps the distribution's own network; cilium, calico and none turn it off. It cannot change later."`
	KubeProxy         *bool           `yaml:"kube_proxy" doc:"Run kube-proxy. Default: as the cluster has it; a new one has it unless cni is cilium."`
	ClusterCIDR       []string        `yaml:"cluster_cidr" doc:"The pods' range, or one of each family. Default: 10.42.0.0/16. It cannot change later."`
	ServiceCIDR       []string        `yaml:"service_cidr" doc:"The Services' range, or one of each family. Default: 10.43.0.0/16. It cannot change later."`
	TLSSAN            []string        `yaml:"tls_san" doc:"More names and addresses for the API's certificate, beside api_vip and api_endpoint."`
	Disable           []string        `yaml:"disable" doc:"Packaged components to leave out, such as traefik and servicelb."`
	FeatureGates      map[string]bool `yaml:"feature_gates" doc:"Feature gates for every Kubernetes component."`
	SecretsEncryption *bool           `yaml:"secrets_encryption" doc:"Encrypt Secrets at rest. Default: on for a new cluster, else as the cluster has it. It cannot change later."`
	DataDir           string          `yaml:"data_dir" doc:"Where the node keeps its data. It cannot change later."`
	ServerConfig      *runner.Dict    `yaml:"server_config" doc:"Any other keys of a server's config.yaml."`
	AgentConfig       *runner.Dict    `yaml:"agent_config" doc:"Any other keys of an agent's config.yaml."`
	Registries        *runner.Dict    `yaml:"registries" doc:"The content of registries.yaml: mirrors and configs."`
	EmbeddedRegistry  *bool           `yaml:"embedded_registry" doc:"Share images between nodes. Without mirrors in registries, it serves all registries."`
	controlplane.Options

	Only    string        `yaml:"only" choices:"registries,images,programs" doc:"Update nothing but registries.yaml, or nothing but the images of a bundle, on a node that is installed; or install the program and its files, and start nothing."`
	Restart bool          `yaml:"restart" default:"true" doc:"Restart a running node that needs it. Otherwise only return restart_needed."`
	Wait    time.Duration `yaml:"wait" default:"600" doc:"How long to wait for the node to start."`
}

func (a args) role() cluster.Role { return cluster.Role(a.Role) }

func (a args) isServer() bool { return a.role() == cluster.Server }

// extraConfig is the user's own keys for this node's role.
func (a args) extraConfig() *runner.Dict {
	if a.isServer() {
		return a.ServerConfig
	}
	return a.AgentConfig
}

// endpoint is the zero Endpoint when nodes join through a server's own address.
func (a args) endpoint() (cluster.Endpoint, error) {
	if text := cmp.Or(a.APIEndpoint, a.APIVIP); text != "" {
		return cluster.ParseEndpoint(text)
	}
	return cluster.Endpoint{}, nil
}

var gateShape = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*$`)

func (a args) validate(p product) error {
	_, versionErr := versions.ParseRequest(p.Name(), a.Version)
	_, endpointErr := a.endpoint()
	findings := []error{versionErr, endpointErr, a.checkRanges(p), checkToken(a.role(), a.ClusterToken), checkRegistries(a.Registries), a.validateServerRole(), a.validateOptions(p)}
	refuse := func(wrong bool, remedy, format string, details ...any) {
		if wrong {
			findings = append(findings, runner.Hint(fmt.Errorf(format, details...), "%s", remedy))
		}
	}
	refuse(!slices.Contains([]string{"builtin", "none", "cilium", "calico"}, a.CNI), "set cni to cilium, calico, builtin or none", "cni %q is not supported", a.CNI)
	refuse(a.DataDir != "" && (!path.IsAbs(a.DataDir) || path.Clean(a.DataDir) == "/" || strings.Contains(a.DataDir, "\n")),
		"give an absolute path, such as /srv/"+p.name(), "data_dir %q is not a folder of its own", a.DataDir)
	refuse(a.isServer() && a.KubeProxy != nil && !*a.KubeProxy && !a.mayReplaceKubeProxy(p), cluster.NoProxyRemedy, cluster.NoProxyProblem, a.CNI)
	refuse(a.Wait <= 0, "give it in seconds", "wait must be more than zero")
	refuse(!p.choosesStore && a.SecretsEncryption != nil && !*a.SecretsEncryption, "remove secrets_encryption", "%s always encrypts Secrets", p.name())
	for gate := range a.FeatureGates {
		refuse(!gateShape.MatchString(gate), "write it like {InPlacePodVerticalScaling: true}", "%q is not the name of a feature gate", gate)
	}
	for rawKey, v := range a.extraConfig().All() {
		key := value.Text(rawKey)
		findings = append(findings, p.checkKey(a.role(), key))
		_, isNumber := v.(int)
		refuse(!isFlagValue(v), "give text, a number, true, false or a list of those", "%s_config has a value for %s that is no setting", a.Role, key)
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

func isFlagValue(v any) bool {
	items, isList := v.([]any)
	if !isList {
		items = []any{v}
	}
	return !slices.ContainsFunc(items, func(item any) bool {
		switch item.(type) {
		case string, bool, int, float64:
			return false
		}
		return true
	})
}

func (a args) podRanges(p product) string {
	return cmp.Or(strings.Join(a.ClusterCIDR, ","), p.traits.PodRange)
}

func (a args) serviceRanges(p product) string {
	return cmp.Or(strings.Join(a.ServiceCIDR, ","), p.traits.ServiceRange)
}

func (a args) checkRanges(p product) error {
	pods, podErr := cluster.ParseRanges("cluster_cidr", a.podRanges(p))
	services, serviceErr := cluster.ParseRanges("service_cidr", a.serviceRanges(p))
	return errors.Join(podErr, serviceErr, cluster.CheckDisjoint("pod range", pods, "service range", services))
}
