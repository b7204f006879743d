package kubeadm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/BurntSushi/toml"
	corev1 "k8s.io/api/core/v1"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/units"
)

func TestMerge(t *testing.T) {
	base := object{"kept": 1, "gone": 2, "list": []any{1}, "in": object{"extraArgs": []any{"a"}, "x": 1}}
	before := compactJSON(base)
	got := merge(base, object{"gone": nil, "list": []any{2}, "in": object{"extraArgs": []any{"b"}}, "new": object{"null": nil}})
	if want := `{"in":{"extraArgs":["a","b"],"x":1},"kept":1,"list":[2],"new":{}}`; compactJSON(got) != want {
		t.Errorf("got %s, want %s", compactJSON(got), want)
	}
	if compactJSON(base) != before {
		t.Errorf("the base became %s", compactJSON(base))
	}
}

// kubeadm itself reads the documents, for a dual-stack cluster with every setting.
func TestKubeadmAcceptsTheDocuments(t *testing.T) {
	for _, release := range []string{lab.OlderKubernetes, lab.NewerKubernetes} {
		t.Run(release, func(t *testing.T) {
			if release != lab.OlderKubernetes {
				lab.Full(t)
			}
			kubeadm := filepath.Join(lab.Kubernetes(t, release).Dir, "kubeadm")
			n := testNode(serverArgs(func(a *installArgs) {
				a.APIVIP, a.TLSSAN, a.KubeProxy = "2001:db8:7::a", []string{"*.example.com"}, false
				a.ClusterCIDR, a.ServiceCIDR = []string{"fd00:10:244::/56,10.244.0.0/16"}, []string{"fd00:10:96::/112,10.96.0.0/16"}
				wantError(t, a.NodeTaints.DecodeArg("dedicated=db:NoExecute"), "")
				a.FeatureGates = map[string]bool{"ImageVolume": true}
				a.ClusterConfig = value.NewDict("clusterName", "yes: #1", "apiServer", value.NewDict("extraArgs", []any{value.NewDict("name", "v", "value", "2")}))
			}), "2001:db8:7::b")
			n.origin.first = "s1"
			n.version, _ = versions.Parse(release)
			wantError(t, n.chooseSettings(), "")
			token := &joinToken{id: "abcdef", secret: "0123456789abcdef", life: time.Minute}
			config, err := render(append(n.initDocuments(token), n.joinDocument(token, "sha256:"+strings.Repeat("0", 64)))...)
			wantError(t, err, "")
			file := filepath.Join(t.TempDir(), "config.yaml")
			wantError(t, os.WriteFile(file, []byte(config), 0o600), "")
			read, err := exec.Command(kubeadm, "config", "migrate", "--old-config", file).CombinedOutput()
			if err != nil {
				t.Fatalf("%v: %s", err, read)
			}
			for _, want := range []string{
				"controlPlaneEndpoint: '[2001:db8:7::a]:6443'", "apiServerEndpoint: '[2001:db8:7::a]:6443'", "- 2001:db8:7::a\n", "- '*.example.com'\n",
				"clusterName: 'yes: #1'", "value: ImageVolume=true\n  - name: v\n", "proxy:\n  disabled: true", "ttl: 1m0s", "effect: NoSchedule",
				"effect: NoExecute\n    key: dedicated\n    value: db",
			} {
				if !strings.Contains(string(read), want) {
					t.Errorf("want %q in:\n%s", want, read)
				}
			}
		})
	}
}

func TestContainerdConfig(t *testing.T) {
	const cri, images, runtime = "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.images", "io.containerd.cri.v1.runtime"
	cgroup := []string{"containerd", "runtimes", "runc", "options", "SystemdCgroup"}
	hostile := "a\"\n[b] \\ '''"
	overrides := value.NewDict("root", hostile, "plugins", value.NewDict(cri, value.NewDict("max_container_log_line_size", 5)))
	for _, c := range []struct {
		schema    int
		overrides *value.Dict
		path      []string
		want      any
	}{
		{2, nil, []string{"plugins", cri, "sandbox_image"}, "pause:1"},
		{2, overrides, append([]string{"plugins", cri}, cgroup...), true},
		{2, overrides, []string{"plugins", cri, "max_container_log_line_size"}, int64(5)},
		{2, overrides, []string{"root"}, hostile},
		{3, nil, []string{"plugins", images, "pinned_images", "sandbox"}, "pause:1"},
		{3, nil, append([]string{"plugins", runtime}, cgroup...), true},
		{3, value.NewDict("version", 2), []string{"plugins", cri, "sandbox_image"}, "pause:1"},
	} {
		text, err := containerdConfig(c.schema, "pause:1", false, c.overrides)
		wantError(t, err, "")
		var got any
		wantError(t, toml.Unmarshal([]byte(text), &got), "")
		for _, key := range c.path {
			table, _ := got.(object)
			got = table[key]
		}
		if got != c.want {
			t.Errorf("%q is %#v, want %#v, in:\n%s", c.path, got, c.want, text)
		}
	}
	for printed, want := range map[string]int{
		"containerd github.com/containerd/containerd/v2 v2.1.4 75cb2b7":          2,
		"containerd github.com/containerd/containerd 1.6.20~ds1 1.6.20~ds1-1+b1": 1,
	} {
		if got, err := versions.Find(printed); got.Major != want {
			t.Errorf("%s: got %s, %v", printed, got, err)
		}
	}
}

func TestUpstreamAddresses(t *testing.T) {
	v, arm := versions.Version{Major: 1, Minor: 2, Patch: 3}, platform{arch: "arm64"}
	const github = "https://github.com/"
	for want, r := range map[string]release{
		"https://dl.k8s.io/release/v1.2.3/bin/linux/arm64/kubelet kubelet.sha256":                                                                                 kubernetesRelease("kubelet", v, "arm64"),
		github + "containerd/containerd/releases/download/v1.2.3/containerd-1.2.3-linux-arm64.tar.gz containerd-1.2.3-linux-arm64.tar.gz.sha256sum":               componentRelease("containerd", v, arm),
		github + "containerd/containerd/releases/download/v1.2.3/containerd-static-1.2.3-linux-amd64.tar.gz containerd-static-1.2.3-linux-amd64.tar.gz.sha256sum": componentRelease("containerd", v, platform{"amd64", true}),
		github + "opencontainers/runc/releases/download/v1.2.3/runc.arm64 runc.sha256sum":                                                                         componentRelease("runc", v, arm),
		github + "containernetworking/plugins/releases/download/v1.2.3/cni-plugins-linux-arm64-v1.2.3.tgz cni-plugins-linux-arm64-v1.2.3.tgz.sha256":              componentRelease("cni-plugins", v, arm),
		github + "kubernetes-sigs/cri-tools/releases/download/v1.2.3/crictl-v1.2.3-linux-arm64.tar.gz crictl-v1.2.3-linux-arm64.tar.gz.sha256":                    componentRelease("crictl", v, arm),
		github + "containerd/nerdctl/releases/download/v1.2.3/nerdctl-1.2.3-linux-arm64.tar.gz SHA256SUMS":                                                        componentRelease("nerdctl", v, arm),
	} {
		if got := r.file.URL + " " + r.file.Checksums; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	for printed, want := range map[string]bool{"glibc 2.34\n": true, "glibc 2.35\n": false, "glibc 2.41\n": false, "": true} {
		if hasOldLibc(printed) != want {
			t.Errorf("hasOldLibc(%q) is %t", printed, !want)
		}
	}
}

func TestRoutesGoToOtherNodesByFamily(t *testing.T) {
	newNode := func(cidrs string, addresses ...corev1.NodeAddress) *corev1.Node {
		return &corev1.Node{Spec: corev1.NodeSpec{PodCIDRs: strings.Fields(cidrs)}, Status: corev1.NodeStatus{Addresses: addresses}}
	}
	internal := func(address string) corev1.NodeAddress {
		return corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: address}
	}
	nodes := map[string]*corev1.Node{
		"self":     newNode("10.244.0.0/24", internal("192.0.2.1")),
		"dual":     newNode("10.244.1.0/24 fd00:1::/64", corev1.NodeAddress{Type: corev1.NodeExternalIP, Address: "198.51.100.2"}, internal("2001:db8::2"), internal("192.0.2.2")),
		"no range": newNode("", internal("192.0.2.3")),
		"hostile":  newNode("10.244.4.0/24", internal("192.0.2.4\nroute 0.0.0.0/0 192.0.2.4")),
	}
	want := generatedHeading + "format 1\nrange 10.244.0.0/16\nroute 10.244.1.0/24 192.0.2.2\nroute fd00:1::/64 2001:db8::2\n"
	if got := routeList("self", []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}, nodes); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	text, err := bridgeConfig(nodes["dual"].Spec.PodCIDRs, 1400)
	wantError(t, err, "")
	var config struct{ Plugins []object }
	wantError(t, json.Unmarshal([]byte(text), &config), "")
	if got := compactJSON(config.Plugins[0]); !strings.Contains(got, `"ranges":[[{"subnet":"10.244.1.0/24"}],[{"subnet":"fd00:1::/64"}]]`) || !strings.Contains(got, `"mtu":1400`) {
		t.Errorf("the bridge is %s", got)
	}
}

func TestChangedInputsAreExactlyThoseThatDiffer(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		texts, want := [2]string{"format 1\n", ""}, []string(nil)
		for _, file := range []string{"/a", "/a/b", "/b"} {
			digests := [2]int{random.IntN(3), random.IntN(3)} // 0 is a missing file
			for i, digest := range digests {
				if digest != 0 {
					texts[i] += fmt.Sprintf("%064x  %s\n", digest, file)
				}
			}
			if digests[0] != digests[1] {
				want = append(want, file)
			}
		}
		if got := units.ParseStartRecord("format 1\n"+texts[0], "").Inputs.Changed(units.ParseInputs(texts[1])); !slices.Equal(got, want) {
			t.Fatalf("%q: got %q, want %q", texts, got, want)
		}
	}
}

func TestTailDoesNotDependOnHowOutputIsCut(t *testing.T) {
	output := "[certs] one\n[certs] two\n\n[etcd] three\n" + strings.Repeat("noise\n", 30) + "error: cause\nTo see the stack trace of this error"
	random := rand.New(rand.NewPCG(5, 6))
	for range 100 {
		var reported []string
		var chunks []io.Reader
		for chunk := range slices.Chunk([]byte(output), 1+random.IntN(40)) {
			chunks = append(chunks, bytes.NewReader(chunk))
		}
		end := follow(io.MultiReader(chunks...), func(line string) { reported = append(reported, line) })
		if want := strings.Repeat("  noise\n", tailLines-1) + "  error: cause"; end != want || !reflect.DeepEqual(reported, []string{"[certs] one", "[etcd] three"}) {
			t.Fatalf("reported %q, and kept:\n%s", reported, end)
		}
	}
}
