package versions

import (
	"fmt"
	"strings"

	"example.com/runner/modules/internal/packages"
	"example.com/runner/runner"
)

// CiliumLine is what one minor of Cilium needs.
type CiliumLine struct {
	Kubernetes  []string `yaml:"kubernetes"`
	Kernel      string   `yaml:"kernel"`
	RHEL8Kernel string   `yaml:"rhel8_kernel"`
	GatewayAPI  Version  `yaml:"gateway_api"`
}

// ChooseCilium decides Cilium's version. Either argument may be zero. Unlike Kubernetes, Cilium
// may go down, but also only by one minor.
func (t Table) ChooseCilium(running, requested Version) (Version, []string, error) {
	want := requested
	var warnings []string
	switch gap := requested.minorsAhead(running); {
	case requested.IsZero() && running.IsZero():
		want = t.Components["cilium"]
	case requested.IsZero():
		want = running
		warnings = append(warnings, fmt.Sprintf("no Cilium version is set, so the running %s is kept", running.Bare()))
	case !running.IsZero() && (gap > 1 || gap < -1):
		return Version{}, nil, runner.Hint(fmt.Errorf("moving Cilium from %s to %s skips a minor version", running.Bare(), requested.Bare()),
			"go to the latest %d.%d first, then run this playbook again", running.Major, running.Minor+max(-1, min(1, gap)))
	}
	if _, known := t.Cilium[want.Line()]; !known {
		warnings = append(warnings, fmt.Sprintf("the table of versions lacks Cilium %s, so its needs for the kernel, Kubernetes and Gateway API are unchecked", want.Line()))
	}
	return want, append(warnings, t.Faults("cilium", want)...), nil
}

// CiliumUntested warns when upstream does not test this Cilium on this Kubernetes.
func (t Table) CiliumUntested(cilium, kubernetes Version) []string {
	needs, known := t.Cilium[cilium.Line()]
	if !known || packages.CompareVersions(kubernetes.Line(), needs.Kubernetes[0]) >= 0 && packages.CompareVersions(kubernetes.Line(), needs.Kubernetes[1]) <= 0 {
		return nil
	}
	return []string{fmt.Sprintf("Cilium %s is tested on Kubernetes %s to %s, not on %s", cilium.Line(), needs.Kubernetes[0], needs.Kubernetes[1], kubernetes.Line())}
}

// CheckKernel refuses a kernel, as "uname -r" names it, that is too old for this Cilium.
func (t Table) CheckKernel(cilium Version, release string) error {
	needs := t.Cilium[cilium.Line()]
	floor := needs.Kernel
	// Red Hat carries the features back into its old kernel.
	if strings.Contains(release, ".el8") && strings.HasPrefix(release, "4.18.") && needs.RHEL8Kernel != "" {
		floor = needs.RHEL8Kernel
	}
	if packages.CompareVersions(release, floor) < 0 {
		return runner.Hint(fmt.Errorf("kernel %s is too old for Cilium %s, which needs %s", release, cilium.Bare(), floor),
			"upgrade the kernel and reboot, or choose another cni")
	}
	return nil
}

// CheckGatewayAPI refuses CRDs that are too old for this Cilium.
func (t Table) CheckGatewayAPI(cilium, gatewayAPI Version) error {
	if floor := t.Cilium[cilium.Line()].GatewayAPI; gatewayAPI.Compare(floor) < 0 {
		return runner.Hint(fmt.Errorf("the Gateway API %s is too old for Cilium %s, which needs %s", gatewayAPI, cilium.Bare(), floor),
			"ask for Gateway API %s or newer", floor)
	}
	return nil
}
