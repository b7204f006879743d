package cni

import (
	"errors"
	"fmt"
	"regexp"
	"time"

	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/runner"
)

type calicoArgs struct {
	apiArgs
	artifactArgs
	tableArgs
	Distribution  cluster.DistributionName `yaml:"distribution" required:"true" doc:"Whose defaults to use."`
	Version       string                   `yaml:"version" doc:"The exact version, 3.30 or newer. Default: the one that runs, else the table's."`
	ClusterCIDR   string                   `yaml:"cluster_cidr" doc:"The pool, or one of each family with a comma between, on a fresh install. Default: the distribution's pod range."`
	ServiceCIDR   string                   `yaml:"service_cidr" doc:"The service range, which the pool must not overlap. Default: the distribution's."`
	Interface     string                   `yaml:"interface" doc:"A regular expression for the link that holds a node's address. Default: the names of those links."`
	Encapsulation string                   `yaml:"encapsulation" choices:"VXLANCrossSubnet,VXLAN,IPIPCrossSubnet,IPIP,None" doc:"How pods' packets travel between nodes. Default: what runs, else VXLANCrossSubnet."`
	MTU           int                      `yaml:"mtu" doc:"The MTU of the pods' links. Default: Calico detects it."`
	Installation  *runner.Dict             `yaml:"installation" doc:"Fields of the Installation's spec, merged over ours."`
	APIServer     bool                     `yaml:"api_server" default:"true" doc:"Run Calico's API server."`
	Whisker       bool                     `yaml:"whisker" default:"true" doc:"Run Goldmane and Whisker, which collect and show flow logs."`
	Wait          time.Duration            `yaml:"wait" default:"600" doc:"How many seconds to wait for each of the operator and its components; 0 does not wait."`
}

func (a calicoArgs) Validate() error {
	_, versionErr := optionalVersion("Calico", a.Version)
	_, podErr := cluster.ParseRanges("cluster_cidr", a.ClusterCIDR)
	_, serviceErr := cluster.ParseRanges("service_cidr", a.ServiceCIDR)
	findings := []error{versionErr, podErr, serviceErr, checkMTURange(a.MTU)}
	if _, err := regexp.Compile(a.Interface); err != nil {
		findings = append(findings, fmt.Errorf("interface is not a regular expression: %w", err))
	}
	if _, set := a.overrides().Get(poolsPath); set {
		findings = append(findings, runner.Hint(errors.New("installation cannot set "+poolsPath),
			"set cluster_cidr and encapsulation; pools that you add to the running Installation are kept"))
	}
	if _, set := a.overrides().Get(detectionPath + "V4"); set && a.Interface != "" {
		findings = append(findings, runner.Hint(errors.New("both interface and installation say how to find a node's address"), "set it in one place"))
	}
	return errors.Join(findings...)
}

func (a calicoArgs) overrides() helm.Values {
	fields, _ := value.Plain(a.Installation).(map[string]any)
	return fields
}
