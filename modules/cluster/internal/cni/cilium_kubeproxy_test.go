package cni

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/kubeapi"
)

func TestValuesCannotLeaveAClusterWithoutAnyProxy(t *testing.T) {
	for _, c := range []struct {
		distribution cluster.DistributionName
		variable     *bool
		nodeArgs     string // empty before the cluster exists
		refused      bool
	}{
		{"k3s", nil, "", true},
		{"k3s", nil, `["server","--disable-kube-proxy","true"]`, true},
		{"k3s", nil, `["server","--disable-kube-proxy"]`, true},
		{"k3s", nil, `["server","--disable-kube-proxy","false"]`, false},
		{"k3s", nil, `["server"]`, false},
		{"k3s", new(false), `["server","--disable-kube-proxy","true"]`, false},
		{"kubeadm", nil, "", false},
		{"kubeadm", new(true), "", true},
	} {
		s := situation{distribution: c.distribution}
		s.args.KubeProxyReplacement, s.args.HelmValues = c.variable, value.NewDict("kubeProxyReplacement", false)
		var o observed
		if c.nodeArgs != "" {
			o.client, o.nodes = &kubeapi.Client{}, map[string]*corev1.Node{"cp1": {}}
			o.nodes["cp1"].Annotations = map[string]string{"k3s.io/node-args": c.nodeArgs}
		}
		if err := s.checkKubeProxy(helm.Values{"kubeProxyReplacement": false}, o); (err != nil) != c.refused {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
