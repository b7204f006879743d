package cni

import (
	"errors"
	"fmt"
	"regexp"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

type calicoArgs struct {
	needs.Sources
	Distribution cluster.DistributionName `var:"distribution" required:"true"`
	cluster.CalicoSpec
	cluster.Ranges
}

func (a calicoArgs) Validate() error {
	_, _, rangesErr := a.Prefixes("")
	findings := []error{versions.Check("Calico", a.Version), rangesErr, checkMTURange(a.MTU)}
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

func (a calicoArgs) overrides() helm.Values { return manifests.FieldsOf(a.Installation) }
