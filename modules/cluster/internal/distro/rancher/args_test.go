package rancher

import (
	"strings"
	"testing"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner/playtest"
)

func TestBadArgumentsAreRefusedBeforeAnyHostIsContacted(t *testing.T) {
	p := playtest.New(t, "all: {hosts: {never: {ansible_host: 127.0.0.1, ansible_port: 9}}}", cluster.WithSpec(k3s.Installer(), rke2.Installer())...)
	for task, want := range map[string]string{
		`k3s_install: {role: server, version: v1.33.4}`:                                   "write it like v1.33.4+k3s1",
		`rke2_install: {role: server, version: v1.33.4+k3s1}`:                             "write it like v1.33.4+rke2r1",
		`k3s_install: {role: server, cni: weave}`:                                         `is not one of cilium, calico, builtin, none`,
		`k3s_install: {role: server, cluster_cidr: 10.43.128.0/17}`:                       "overlaps the service range 10.43.0.0/16",
		`k3s_install: {role: server, data_dir: k3s}`:                                      "give an absolute path",
		`k3s_install: {role: agent, api_endpoint: "a b"}`:                                 "not a host name or an address",
		`k3s_install: {role: agent, node_taints: [db]}`:                                   "taint db has the unknown effect",
		`k3s_install: {role: agent, feature_gates: {"A=true,B": true}}`:                   "not the name of a feature gate",
		`k3s_install: {role: agent, agent_config: {secrets-encryption: true}}`:            "for servers only",
		`rke2_install: {role: agent, agent_config: {cni: none}}`:                          "for servers only",
		`k3s_install: {role: agent, agent_config: {kublet-arg: [v=2]}}`:                   "did you mean kubelet-arg",
		`k3s_install: {role: server, server_config: {cluster-cidr: 10.9.0.0/16}}`:         "use cluster_cidr",
		`k3s_install: {role: server, server_config: {cluster-init: true}}`:                "cannot set cluster-init",
		`k3s_install: {role: server, server_config: {write-kubeconfig-mode: 0644}}`:       "quote it",
		`k3s_install: {role: server, server_config: {kubelet-arg: {a: b}}}`:               "no setting",
		`k3s_install: {role: server, server_config: {"a: b": c}}`:                         "malformed key",
		`rke2_install: {role: server, server_config: {flannel-backend: none}}`:            "which rke2 does not have",
		`rke2_install: {role: server, cni: cilium, server_config: {cni: cilium}}`:         "server_config sets cni, but cni is cilium",
		`rke2_install: {role: server, secrets_encryption: false}`:                         "always encrypts",
		`k3s_install: {role: agent, registries: {mirrors: {docker.io: {endpoints: []}}}}`: `"endpoint"`,
		`k3s_install: {role: agent, registries: {mirrors: {docker.io: {endpoint: a}}}}`:   "must be a list",
		`k3s_install: {role: agent, registries: {mirrors: [docker.io]}}`:                  "registries.mirrors must be a mapping",
	} {
		if outcome := p.Run(playtest.Tasks("- " + task)).WantFailed(want); outcome.Err == nil {
			t.Errorf("%s was refused only once the run had started:\n%s", task, outcome)
		}
	}
}

func TestTokenShapes(t *testing.T) {
	const bootstrap = "abc123.0123456789abcdef"
	pinned := "K10" + hostfs.SHA256.Sum("ca") + "::"
	for _, c := range []struct {
		role        cluster.Role
		token, want string
	}{
		{cluster.Server, bootstrap, "for agents only"},
		{cluster.Server, pinned + bootstrap, "for agents only"},
		{cluster.Agent, bootstrap, ""},
		{cluster.Agent, pinned + bootstrap, ""},
		{cluster.Server, "K10homelab", "reserved"},
		{cluster.Agent, "K10homelab", "reserved"},
		{cluster.Server, pinned + "no-user", "malformed"},
		{cluster.Server, pinned + "server:", "malformed"},
		{cluster.Server, pinned + "server:with:colons", ""},
		{cluster.Server, "pasted\n", "line break"},
		{cluster.Server, "homelab", ""},
		{cluster.Server, string(newToken()), ""},
	} {
		err := checkToken(c.role, c.token)
		wantRefusal(t, err, c.want)
		if err != nil && strings.Contains(err.Error(), strings.TrimSpace(c.token)) {
			t.Errorf("the refusal prints the token: %v", err)
		}
	}
	if full := secure("ca", "server", "a:b"); !full.matches("a:b") || full.matches("b") || full.matches(secure("other", "server", "a:b")) {
		t.Error("tokens must compare by their whole password, and by CA where both name one")
	}
}

func TestJoinURL(t *testing.T) {
	for _, c := range []struct{ endpoint, k3s, rke2, name string }{
		{"2001:db8:7::a", "https://[2001:db8:7::a]:6443", "https://[2001:db8:7::a]:9345", "2001:db8:7::a"},
		{"[2001:db8:7::a]", "https://[2001:db8:7::a]:6443", "https://[2001:db8:7::a]:9345", "2001:db8:7::a"},
		{"192.0.2.10", "https://192.0.2.10:6443", "https://192.0.2.10:9345", "192.0.2.10"},
		{"api.example.com:8443", "https://api.example.com:8443", "https://api.example.com:9345", "api.example.com"},
	} {
		a := args{Role: "server", InstallSpec: cluster.InstallSpec{CNI: "builtin", APIEndpoint: c.endpoint}}
		endpoint, err := cluster.APIEndpoint(a.APIEndpoint, a.APIVIP)
		asked := a.askedFor(k3s)
		if err != nil {
			t.Fatal(err)
		}
		if got := [3]string{k3s.joinURL(endpoint), rke2.joinURL(endpoint), asked.settings(k3s).text("tls-san")}; got != [3]string{c.k3s, c.rke2, c.name} {
			t.Errorf("%s gives %q", c.endpoint, got)
		}
	}
}

func TestEachArchitectureGetsItsRelease(t *testing.T) {
	version := versions.Version{Major: 1, Minor: 33, Patch: 4}
	for _, c := range []struct {
		product                  product
		machine, file, checksums string
	}{
		{k3s, "x86_64", "k3s", "sha256sum-amd64.txt"},
		{k3s, "aarch64", "k3s-arm64", "sha256sum-arm64.txt"},
		{k3s, "armv7l", "k3s-armhf", "sha256sum-arm.txt"},
		{rke2, "x86_64", "rke2.linux-amd64.tar.gz", "sha256sum-amd64.txt"},
		{rke2, "aarch64", "rke2.linux-arm64.tar.gz", "sha256sum-arm64.txt"},
	} {
		got, err := c.product.release(version, c.machine)
		if err != nil || !strings.HasSuffix(got.URL, "/releases/download/v1.33.4/"+c.file) || got.Checksums != c.checksums {
			t.Errorf("%s on %s: got %+v, %v", c.product.name(), c.machine, got, err)
		}
	}
	_, err := rke2.release(version, "armv7l")
	wantRefusal(t, err, "rke2 is not released for armv7l")
}
