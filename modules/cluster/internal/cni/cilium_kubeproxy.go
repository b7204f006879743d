package cni

import (
	"errors"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/runner"
)

// withoutKubeProxy finds the flag in the JSON list with which a k3s or RKE2 server annotates its Node.
var withoutKubeProxy = regexp.MustCompile(`"--disable-kube-proxy"(,"true"|,"--|\])`)

// checkKubeProxy refuses chart values that turn the replacement off behind the back of the installer, which
// has turned kube-proxy off for it.
func (s situation) checkKubeProxy(values helm.Values, o observed) error {
	if _, given := s.given()["kubeProxyReplacement"]; !given || isTrue(values, "kubeProxyReplacement") {
		return nil
	}
	traits := s.distribution.Traits()
	off := (o.client == nil && traits.CiliumReplacesKubeProxy) ||
		slices.ContainsFunc(slices.Collect(maps.Values(o.nodes)), func(node *corev1.Node) bool {
			return withoutKubeProxy.MatchString(node.Annotations[traits.ArgsAnnotation])
		})
	if s.args.KubeProxyReplacement != nil {
		off = *s.args.KubeProxyReplacement
	}
	if !off {
		return nil
	}
	return runner.Hint(errors.New("the chart's values turn kubeProxyReplacement off, and kube-proxy is off too, so no Service would work"),
		"set cilium_kube_proxy_replacement to false instead, which also runs kube-proxy")
}
