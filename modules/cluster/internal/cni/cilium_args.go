package cni

import (
	"errors"
	"fmt"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

type ciliumArgs struct {
	needs.Sources
	Distribution cluster.DistributionName `var:"distribution" doc:"Whose defaults to use. Default: what the cluster's version says, which needs a cluster."`
	cluster.CiliumSpec
	cluster.Ranges
	State       string `yaml:"state" default:"present" choices:"present,upgraded" doc:"With upgraded, a cluster without a deployed revision is an error."`
	APIEndpoint string `var:"api_endpoint"`
	APIVIP      string `var:"api_vip"`
}

func (a ciliumArgs) Validate() error {
	_, _, rangesErr := a.Prefixes("")
	_, hostErr := cluster.APIEndpoint(a.ServiceHost, "")
	_, endpointErr := cluster.APIEndpoint(a.APIEndpoint, a.APIVIP)
	findings := []error{versions.Check("Cilium", a.Version), versions.Check("Gateway API", a.GatewayAPIVersion), rangesErr, checkMTURange(a.MTU), hostErr, endpointErr}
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
