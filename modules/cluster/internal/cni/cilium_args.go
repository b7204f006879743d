package cni

import (
	"cmp"
	"errors"
	"fmt"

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
	Distribution cluster.DistributionName `var:"distribution" doc:"Whose defaults to use. Default: what the cluster's version says, which needs a cluster."`
	cluster.CiliumSpec
	cluster.Ranges
	State       string `yaml:"state" default:"present" choices:"present,upgraded" doc:"With upgraded, a cluster without a deployed revision is an error."`
	APIEndpoint string `var:"api_endpoint"`
	APIVIP      string `var:"api_vip"`
}

func (a ciliumArgs) Validate() error {
	_, _, rangesErr := a.Prefixes("")
	findings := []error{checkVersion("Cilium", a.Version), checkVersion("Gateway API", a.GatewayAPIVersion), rangesErr, checkMTURange(a.MTU)}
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

// checkVersion passes an empty one, which versions.Parse gives as zero.
func checkVersion(component, text string) error {
	_, err := versions.Table{}.Keep(component, text, versions.Version{})
	return err
}
