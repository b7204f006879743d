package kubeadm

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/cluster"
)

func serverArgs(edit func(*installArgs)) installArgs {
	a := installArgs{Role: cluster.Server, KubeadmSpec: cluster.KubeadmSpec{Timeout: time.Minute}}
	a.CNI, a.KubeProxy, a.ContainerdSource = "cilium", true, "release"
	if edit != nil {
		edit(&a)
	}
	return a
}

func testNode(a installArgs, address string) *node {
	return &node{args: a, have: observed{host: "s1"}, self: cluster.NodeIdentity{Name: "s1", Addresses: []netip.Addr{netip.MustParseAddr(address)}}}
}

// initial is the membership of a server that was set up with a, after a trip through its file.
func initial(t *testing.T, a installArgs) observed {
	t.Helper()
	n := testNode(a, "192.0.2.11")
	n.origin.first = "s1"
	err := n.chooseSettings()
	n.want.Finished = true
	text, marshalErr := json.Marshal(n.want)
	stored, parseErr := parseRecord(string(text))
	if err := errors.Join(err, marshalErr, parseErr); err != nil {
		t.Fatal(err)
	}
	return observed{host: "s1", record: stored, started: true}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if want == "" && err != nil || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

func TestChangedSettingsAreRefused(t *testing.T) {
	type edit = func(*installArgs)
	everything := func(a *installArgs) {
		a.APIVIP, a.TLSSAN, a.FeatureGates = "192.0.2.50", []string{"*.example.com"}, map[string]bool{"A": true}
		a.KubeProxyConfig = value.NewDict("conntrack", value.NewDict("maxPerCore", 0, "min", 9007199254740993), "ratio", 0.5)
	}
	for name, c := range map[string]struct {
		then, now edit
		want      string
	}{
		"nothing": {everything, everything, ""},
		"default spelt out": {nil, func(a *installArgs) {
			a.ClusterCIDR, a.APIEndpoint = []string{"10.244.0.0/16"}, "https://192.0.2.11:6443"
		}, ""},
		"names in another order": {func(a *installArgs) { a.TLSSAN = []string{"b", "[2001:db8::1]"} }, func(a *installArgs) { a.TLSSAN = []string{"2001:db8::1", "B"} }, ""},
		"endpoint left out":      {func(a *installArgs) { a.APIEndpoint = "api.example.com" }, nil, ""},
		"one CNI for another":    {func(a *installArgs) { a.CNI = "none" }, nil, ""},
		"bridge for a CNI":       {func(a *installArgs) { a.CNI = "builtin" }, nil, "cni is cilium, but the cluster was set up with builtin"},
		"pod range left out":     {func(a *installArgs) { a.ClusterCIDR = []string{"10.42.0.0/16"} }, nil, "cluster_cidr is 10.244.0.0/16, but the cluster was set up with 10.42.0.0/16"},
		"service range":          {nil, func(a *installArgs) { a.ServiceCIDR = []string{"10.97.0.0/16"} }, "service_cidr is 10.97.0.0/16"},
		"a VIP added":            {nil, everything, "api_endpoint is 192.0.2.50:6443, but the cluster was set up with 192.0.2.11:6443"},
		"a gate removed":         {everything, nil, `feature_gates is not set, but the cluster was set up with {"A":true}`},
		"kube-proxy's settings":  {everything, nil, "kube_proxy_config is not set"},
		"kube-proxy off":         {nil, func(a *installArgs) { a.KubeProxy = false }, "kube_proxy is false"},
		"cluster overrides":      {nil, func(a *installArgs) { a.ClusterConfig = value.NewDict("clusterName", "x") }, `cluster_config is {"clusterName":"x"}`},
		"role":                   {nil, func(a *installArgs) { a.Role = cluster.Agent }, "role is agent, but the node was set up with server"},
		"containerd's source":    {nil, func(a *installArgs) { a.ContainerdSource = "package" }, "containerd_source is package"},
	} {
		t.Run(name, func(t *testing.T) {
			n := testNode(serverArgs(c.now), "192.0.2.11")
			n.have = initial(t, serverArgs(c.then))
			wantError(t, n.chooseSettings(), c.want)
		})
	}
	moved := testNode(serverArgs(nil), "192.0.2.12")
	moved.have = initial(t, serverArgs(nil))
	wantError(t, moved.chooseSettings(), "node_ip is 192.0.2.12, but the node was set up with 192.0.2.11")
}

func TestANewAgentTakesTheClustersSettings(t *testing.T) {
	source := initial(t, serverArgs(func(a *installArgs) {
		a.ClusterCIDR, a.APIEndpoint, a.TLSSAN = []string{"10.42.0.0/16"}, "2001:db8:7::a", []string{"x"}
	}))
	n := testNode(serverArgs(func(a *installArgs) { a.Role = cluster.Agent }), "192.0.2.21")
	n.origin.source = &source
	wantError(t, n.chooseSettings(), "")
	if got := n.want.Cluster; got.Endpoint != "[2001:db8:7::a]:6443" || cluster.WithCommas(got.Pods) != "10.42.0.0/16" {
		t.Errorf("got %+v", got)
	}
	n.args.ClusterCIDR = []string{"10.244.0.0/16"}
	wantError(t, n.chooseSettings(), "cluster_cidr is 10.244.0.0/16, but the cluster was set up with 10.42.0.0/16")
}

func TestBadArguments(t *testing.T) {
	for want, edit := range map[string]func(*installArgs){
		"": nil,
		"neither a release of kubeadm nor a channel": func(a *installArgs) { a.Version = "v1.33.4+k3s1" },
		"overlaps the service range":                 func(a *installArgs) { a.ClusterCIDR = []string{"10.0.0.0/8"} },
		"tls_san:":                                   func(a *installArgs) { a.TLSSAN = []string{"a b"} },
		"runc_version:":                              func(a *installArgs) { a.RuncVersion = "../x" },
		"containerd_version has no effect":           func(a *installArgs) { a.ContainerdSource, a.ContainerdVersion = "package", "2.1.0" },
		"must be 2 or 3":                             func(a *installArgs) { a.ContainerdConfig = value.NewDict("version", 1) },
		"cannot set networking.podSubnet":            func(a *installArgs) { a.ClusterConfig = value.NewDict("networking", value.NewDict("podSubnet", "x")) },
	} {
		wantError(t, serverArgs(edit).Validate(), want)
	}
}

func TestRecordsOfAnotherFormatAreRefused(t *testing.T) {
	for text, want := range map[string]string{`{"format": 2}`: "has format 2", `{"format": 1`: "is damaged", ``: "is damaged"} {
		_, err := parseRecord(text)
		wantError(t, err, want)
	}
}
