package kubeadm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// settings are what a cluster was bootstrapped with, in a form in which equal meanings compare equal.
type settings struct {
	Endpoint        string          `json:"api_endpoint"`
	CNI             string          `json:"cni"`
	Pods            []netip.Prefix  `json:"cluster_cidr"`
	Services        []netip.Prefix  `json:"service_cidr"`
	TLSNames        []string        `json:"tls_san,omitempty"`
	FeatureGates    map[string]bool `json:"feature_gates,omitempty"`
	ClusterConfig   object          `json:"cluster_config,omitempty"`
	KubeProxy       bool            `json:"kube_proxy"`
	KubeProxyConfig object          `json:"kube_proxy_config,omitempty"`
}

// object is a mapping in a configuration file.
type object = map[string]any

// settings leaves out what the arguments do not give, except for a server's ranges: there,
// leaving one out means the default.
func (a installArgs) settings() (settings, error) {
	s := settings{CNI: a.CNI, ClusterConfig: manifests.FieldsOf(a.ClusterConfig), KubeProxy: a.KubeProxy, KubeProxyConfig: manifests.FieldsOf(a.KubeProxyConfig)}
	if len(a.FeatureGates) > 0 {
		s.FeatureGates = a.FeatureGates
	}
	var defaults cluster.DistributionName
	if a.Role == cluster.Server {
		defaults = distributionName
	}
	var rangesErr error
	s.Pods, s.Services, rangesErr = a.Prefixes(defaults)
	findings := []error{rangesErr}

	if text := cmp.Or(a.APIEndpoint, a.APIVIP); text != "" {
		endpoint, err := cluster.ParseEndpoint(text)
		s.Endpoint, findings = endpoint.HostPort(cluster.APIPort), append(findings, err)
	}
	for _, name := range append([]string{a.APIVIP}, a.TLSSAN...) {
		if name == "" {
			continue
		}
		rest, wildcard := strings.CutPrefix(name, "*.")
		endpoint, err := cluster.ParseEndpoint(rest)
		if wildcard {
			endpoint.Host = "*." + endpoint.Host
		}
		if err != nil && name != a.APIVIP { // a bad api_vip is reported with the node's address
			findings = append(findings, fmt.Errorf("tls_san: %w", err))
		}
		s.TLSNames = append(s.TLSNames, endpoint.Host)
	}
	s.TLSNames = lists.Union(s.TLSNames)
	return s, errors.Join(findings...)
}

// forAgent drops what concerns only the control plane.
func (s settings) forAgent() settings {
	return settings{Endpoint: s.Endpoint, CNI: s.CNI, Pods: s.Pods, Services: s.Services}
}

// completedBy fills in what was left out from the cluster's own settings.
func (s settings) completedBy(have settings) settings {
	s.Endpoint = cmp.Or(s.Endpoint, have.Endpoint)
	if len(s.Pods) == 0 {
		s.Pods = have.Pods
	}
	if len(s.Services) == 0 {
		s.Services = have.Services
	}
	return s
}

// difference is a setting that is not what it was.
type difference struct{ name, have, want string }

func (s settings) differences(have settings) []difference {
	if s.CNI != builtinCNI && have.CNI != builtinCNI {
		have.CNI = s.CNI // neither leaves anything of ours on a node
	}
	return differing(
		difference{"api_endpoint", have.Endpoint, s.Endpoint},
		difference{"cni", have.CNI, s.CNI},
		difference{"cluster_cidr", cluster.WithCommas(have.Pods), cluster.WithCommas(s.Pods)},
		difference{"service_cidr", cluster.WithCommas(have.Services), cluster.WithCommas(s.Services)},
		difference{"tls_san", strings.Join(have.TLSNames, ","), strings.Join(s.TLSNames, ",")},
		difference{"feature_gates", compactJSON(have.FeatureGates), compactJSON(s.FeatureGates)},
		difference{"cluster_config", compactJSON(have.ClusterConfig), compactJSON(s.ClusterConfig)},
		difference{"kube_proxy", fmt.Sprint(have.KubeProxy), fmt.Sprint(s.KubeProxy)},
		difference{"kube_proxy_config", compactJSON(have.KubeProxyConfig), compactJSON(s.KubeProxyConfig)},
	)
}

func differing(all ...difference) []difference {
	return slices.DeleteFunc(all, func(d difference) bool { return d.have == d.want })
}

// refuse reports each difference. whose is like "the cluster".
func refuse(differences []difference, whose, remedy string) error {
	var findings []error
	for _, d := range differences {
		findings = append(findings, runner.Hint(
			fmt.Errorf("%s is %s, but %s was set up with %s", d.name, cmp.Or(d.want, "not set"), whose, cmp.Or(d.have, "none")),
			"put %s back; %s", d.name, remedy))
	}
	return errors.Join(findings...)
}

func compactJSON[V any](mapping map[string]V) string {
	if len(mapping) == 0 {
		return ""
	}
	text, err := json.Marshal(mapping)
	if err != nil {
		return fmt.Sprint(mapping)
	}
	return string(text)
}
