package cni

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
)

// Each of these is called Args in its own package, and a struct can embed a name only once.
type (
	apiArgs      = kubeapi.Args
	artifactArgs = artifact.Args
	tableArgs    = versions.Args
)

type ciliumArgs struct {
	apiArgs
	artifactArgs
	tableArgs
	Distribution         cluster.DistributionName `yaml:"distribution" doc:"Whose defaults to use. Default: what the cluster's version says, which needs a cluster."`
	Version              string                   `yaml:"version" doc:"The exact version. Default: the one that runs, else the table's."`
	State                string                   `yaml:"state" default:"present" choices:"present,upgraded" doc:"With upgraded, a cluster without a deployed revision is an error."`
	HelmValues           *runner.Dict             `yaml:"helm_values" aliases:"values" doc:"Values for the chart, merged over ours."`
	IPAMMode             string                   `yaml:"ipam_mode" choices:"cluster-pool,kubernetes" doc:"Who gives pods their addresses, on a fresh install. Default: kubernetes on RKE2, else cluster-pool."`
	ClusterCIDR          string                   `yaml:"cluster_cidr" doc:"The pod range, or one of each family with a comma between, on a fresh install. Default: the distribution's."`
	ServiceCIDR          string                   `yaml:"service_cidr" doc:"The service range, which the pod range must not overlap. Default: the distribution's."`
	MTU                  int                      `yaml:"mtu" doc:"The MTU of the network between the nodes. Default: Cilium detects it."`
	KubeProxyReplacement *bool                    `yaml:"kube_proxy_replacement" doc:"Whether Cilium does kube-proxy's work. Default: what runs, else true except on kubeadm."`
	ServiceHost          string                   `yaml:"k8s_service_host" doc:"Where Cilium's pods reach the API, with a port if that is not 6443. Default: what runs; else 127.0.0.1 on RKE2; else api_endpoint, api_vip or the first server."`
	APIEndpoint          string                   `yaml:"api_endpoint" doc:"The cluster's name or address for the API."`
	APIVIP               string                   `yaml:"api_vip" doc:"The API's floating address."`
	OperatorReplicas     int                      `yaml:"operator_replicas" doc:"Default: what runs, else 2, or 1 if only one node is free of the user's taints."`
	GatewayAPI           bool                     `yaml:"gateway_api" doc:"Install the Gateway API's CRDs first, and turn Cilium's support on."`
	GatewayAPIVersion    string                   `yaml:"gateway_api_version" doc:"As version in gateway_api_crds."`
	GatewayAPIChannel    string                   `yaml:"gateway_api_channel" choices:"standard,experimental" doc:"As channel in gateway_api_crds."`
	Wait                 time.Duration            `yaml:"wait" default:"600" doc:"How many seconds to wait for the agents and the operator; 0 does not wait."`
}

func (a ciliumArgs) Validate() error {
	_, versionErr := optionalVersion("Cilium", a.Version)
	_, gatewayErr := optionalVersion("Gateway API", a.GatewayAPIVersion)
	_, podErr := cluster.ParseRanges("cluster_cidr", a.ClusterCIDR)
	_, serviceErr := cluster.ParseRanges("service_cidr", a.ServiceCIDR)
	findings := []error{versionErr, gatewayErr, podErr, serviceErr, checkMTURange(a.MTU)}
	for _, endpoint := range []string{a.ServiceHost, cmp.Or(a.APIEndpoint, a.APIVIP)} {
		if endpoint != "" {
			_, err := cluster.ParseEndpoint(endpoint)
			findings = append(findings, err)
		}
	}
	if a.OperatorReplicas < 0 {
		findings = append(findings, fmt.Errorf("operator_replicas %d is negative", a.OperatorReplicas))
	}
	if !a.GatewayAPI && a.GatewayAPIVersion+a.GatewayAPIChannel != "" {
		findings = append(findings, runner.Hint(errors.New("a Gateway API version or channel is given, but gateway_api is off"), "set gateway_api to true"))
	}
	return errors.Join(findings...)
}

func checkMTURange(mtu int) error {
	if mtu != 0 && (mtu < 576 || mtu > 65535) {
		return fmt.Errorf("mtu %d is not between 576 and 65535", mtu)
	}
	return nil
}

func optionalVersion(component, text string) (versions.Version, error) {
	if text == "" {
		return versions.Version{}, nil
	}
	v, err := versions.Parse(text)
	if err != nil {
		return v, fmt.Errorf("the version of %s: %w", component, err)
	}
	return v, nil
}
