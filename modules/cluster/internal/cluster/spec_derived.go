package cluster

import (
	"cmp"
	"slices"

	"example.com/runner/runner"
)

// derived computes the arguments tagged derive. Nil leaves one to its module.
var derived = map[string]func(runner.Reader) (any, error){
	"role":                     roleOf,
	"is_server":                func(h runner.Reader) (any, error) { return inGroup(h, Servers), nil },
	"limit":                    func(h runner.Reader) (any, error) { return h.WithinLimit(Members(h)), nil },
	"agent_serial":             agentSerial,
	"gpu_addons":               gpuAddons,
	"kube_proxy":               from(Spec.runsKubeProxy, "cilium_kube_proxy_replacement"),
	"kube_proxy_unless_cilium": from(func(s Spec) any { return s.CNI != "cilium" || s.runsKubeProxy() != false }, "cni", "cilium_kube_proxy_replacement"),
	"has_network":              from(func(s Spec) any { return s.CNI != "none" }, "cni"),
	"has_metallb":              from(func(s Spec) any { return s.LoadBalancer.MetalLBPools != nil }, "metallb_pools"),
	"default_btrfs":            from(func(s Spec) any { return s.Host.BtrfsStorage && s.Btrfs.Subvolumes == nil }, "btrfs_storage", "btrfs_subvolumes"),
	"drains":                   from(func(s Spec) any { return s.Rollout.DrainWhen != "never" }, "drain_when"),
	"cilium_version":           from(func(s Spec) any { return map[string]any{"cilium": s.Cilium.Version}[s.CNI] }, "cni", "cilium_version"),
}

func from(compute func(Spec) any, variables ...string) func(runner.Reader) (any, error) {
	return func(h runner.Reader) (any, error) {
		spec, err := SpecOf(h, variables...)
		return compute(spec), err
	}
}

// runsKubeProxy is nil unless the user has chosen, so that a cluster keeps what it has.
func (s Spec) runsKubeProxy() any {
	if replaced := s.Cilium.KubeProxyReplacement; replaced != nil {
		return !*replaced
	}
	return nil
}

// CNIVersion is the version that the user has chosen for Cilium or Calico, if one of them is the CNI.
func (s Spec) CNIVersion() string {
	return map[string]string{"cilium": s.Cilium.Version, "calico": s.Calico.Version}[s.CNI]
}

// APIEndpoint is api_endpoint, or else api_vip. Without either it is zero.
func APIEndpoint(named, vip string) (Endpoint, error) {
	if named+vip == "" {
		return Endpoint{}, nil
	}
	return ParseEndpoint(cmp.Or(named, vip))
}

func roleOf(h runner.Reader) (any, error) {
	switch {
	case inGroup(h, Servers):
		return string(Server), nil
	case inGroup(h, Agents):
		return string(Agent), nil
	}
	return nil, nil
}

func agentSerial(h runner.Reader) (any, error) {
	hosts := slices.Concat(h.Group(Agents), h.Group(Servers), []string{h.Name()})
	spec, err := PeerSpec(h, hosts[0], "serial")
	return spec.Rollout.Serial, err
}

func gpuAddons(h runner.Reader) (any, error) {
	for _, host := range Members(h) {
		if spec, err := PeerSpec(h, host, "gpu"); err != nil || spec.GPU.Present {
			return []any{"nvidia-device-plugin"}, err
		}
	}
	return nil, nil
}

func inGroup(h runner.Reader, group string) bool { return slices.Contains(h.Group(group), h.Name()) }
