package rancher

import (
	"cmp"
	"crypto/ed25519"
	cryptorand "crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/units"
)

const ownDropIn = configFile + ".d/50-runner.yaml"

func unitWith(words string) string {
	return "[Service]\nExecStart=/usr/local/bin/k3s \\\n " + words + " \\\n\n"
}

// adoptedNode is a running server with these files, written at time 100 and started at 200.
func adoptedNode(t *testing.T, files map[string]string) *node {
	t.Helper()
	n := &node{product: k3s, host: holding(hostWith(t, "s1", files), "ca"), binary: "/usr/local/bin/k3s"}
	n.version, _ = versions.Parse("v1.33.4+k3s1")
	n.running, n.host.onDisk, n.next = n.version, n.version, n.host.settings
	n.self = cluster.NodeIdentity{Name: "s1", Addresses: []netip.Addr{netip.MustParseAddr("192.0.2.11")}}
	n.machine = machine{hostname: "s1", startedAt: 200, inputs: units.Inputs{n.binary: {Kind: "binary", Digest: "sum", ChangedAt: 100}}}
	for path, content := range files {
		kind := "environment"
		for suffix, other := range map[string]string{".yaml": "config", ".service": "unit", ".conf": "unit"} {
			if strings.HasSuffix(path, suffix) {
				kind = other
			}
		}
		if strings.HasSuffix(path, "registries.yaml") {
			kind = "registries"
		}
		n.machine.inputs[path] = units.Input{Kind: kind, Digest: hostfs.SHA256.Sum(content), ChangedAt: 100}
	}
	n.inputs, n.infos = maps.Clone(n.machine.inputs), map[string]hostfs.Info{n.dropInPath(): {Kind: hostfs.Missing}}
	return n
}

func TestOtherSpellingsOfASettingNeedNoWrite(t *testing.T) {
	for _, c := range []struct {
		files  map[string]string
		wanted desiredSettings
	}{
		{map[string]string{unitFile: unitWith("server '--secrets-encryption=1'")}, desire("secrets-encryption", "true")},
		{map[string]string{unitFile: unitWith("server --cluster-init server --node-name server")}, desire("cluster-init", "true", "node-name", "server")},
		{map[string]string{unitFile: unitWith("server --kube-controller-arg '--v=2'")}, desire("kube-controller-manager-arg", "v=2")},
		{map[string]string{unitFile: unitWith("server --tls-san a"), configFile: "tls-san: b"}, desire("tls-san", "b,a")},
		{map[string]string{unitFile: unitWith("server --node-external-ip 192.0.2.1,2001:db8::1")}, desiredSettings{{key: "node-external-ip", values: []string{"192.0.2.1", "2001:db8::1"}}}},
		{map[string]string{unitFile: unitWith("agent -i 192.0.2.1,2001:DB8:0::1")}, desire("node-ip", "192.0.2.1,2001:db8::1")},
		{map[string]string{unitFile + ".env": "K3S_KUBECONFIG_MODE='644'"}, desire("write-kubeconfig-mode", "0644")},
		{map[string]string{unitFile + ".env": `K3S_TOKEN='it'"'"'s'` + "\r\n#K3S_TOKEN=old"}, desire("token", "it's")},
		{map[string]string{unitFile: `Environment=K3S_TOKEN=50%%\x21`}, desire("token", "50%!")},
		{map[string]string{unitFile + ".env": "K3S_URL=https://a:6443/\nK3S_TOKEN=it's  a \"secret\""}, desire("server", "https://a:6443", "token", `it's  a "secret"`)},
	} {
		if plan, err := reconcile(hostWith(t, "s1", c.files), c.wanted); err != nil || len(plan.own.entries) > 0 {
			t.Errorf("%q: would write %v (%v)", c.files, plan.own.entries, err)
		}
	}
}

func TestOurFileKeepsWhatOthersRepeat(t *testing.T) {
	plan, err := reconcile(hostWith(t, "s1", map[string]string{configFile: "v: 2\ndisable: [a]", ownDropIn: marker + "v: \"2\"\ndisable+: [a]"}), desire("v", "2", "disable", "a"))
	if got, _ := renderConfig(plan.own.entries); err != nil || got != "v: \"2\"\ndisable+:\n  - \"a\"\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

// Wherever each setting was put, an inventory that repeats any of them writes nothing, and one
// that adds something changes that and no more.
func TestAdoptionChangesOnlyWhatIsAskedFor(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	pool := [][2]string{{"disable", "traefik"}, {"disable", "servicelb"}, {"tls-san", "a.example"}, {"tls-san", "192.0.2.9"}, {"kubelet-arg", "max-pods=50"},
		{"kubelet-arg", "v=2"}, {"node-name", "agent"}, {"resolv-conf", "/etc/my resolv.conf"}, {"secrets-encryption", "true"}, {"write-kubeconfig-mode", "644"}}
	variables := map[string]string{"node-name": "K3S_NODE_NAME", "resolv-conf": "K3S_RESOLV_CONF", "write-kubeconfig-mode": "K3S_KUBECONFIG_MODE"}
	for range 500 {
		files, flags := map[string]string{}, "server"
		var main, later, repeated desiredSettings
		for _, pair := range pool {
			key, text := pair[0], pair[1]
			switch place := random.IntN(7); {
			case place == 0:
				continue
			case place == 1:
				main.set(key, text)
			case place == 2:
				later.set(key, text)
			case place == 3 && variables[key] != "":
				files[unitFile+".env"] += variables[key] + "='" + text + "'\n"
			case place == 4 && variables[key] != "":
				files[unitFile+".d/env.conf"] += "Environment=\"" + variables[key] + "=" + text + "\"\n"
			case place == 5:
				flags += " '--" + key + "=" + text + "'"
			default:
				flags += " \\\n\t'--" + key + "' '" + text + "'"
			}
			if random.IntN(2) == 0 {
				repeated.set(key, text)
			}
		}
		for i := range later {
			later[i].appends = isList(later[i].key) && len(main) > 0
		}
		for path, entries := range map[string]desiredSettings{configFile: main, configFile + ".d/10-theirs.yaml": later} {
			if len(entries) > 0 {
				files[path], _ = renderConfig(entries)
			}
		}
		if files[unitFile] = unitWith(flags); random.IntN(2) == 0 {
			files[unitFile], files[unitFile+".d/override.conf"] = unitWith("server --debug"), "ExecStart=\n"+unitWith(flags)
		}
		before := holding(hostWith(t, "s1", files), "ca")
		if plan, err := reconcile(before, repeated); err != nil || len(plan.own.entries) > 0 {
			t.Fatalf("%q with %v would write %v (%v)", files, repeated, plan.own.entries, err)
		}
		repeated.set("tls-san", "new.example")
		repeated.set("kubelet-arg", "password=secret")
		plan, err := reconcile(before, repeated)
		files[plan.own.name], _, _ = configText(plan.own.entries)
		got := differences(before.settings, hostWith(t, "s1", files).settings)
		if want := []string{"kubelet-arg gains password", "tls-san gains new.example"}; err != nil || !slices.Equal(got, want) {
			t.Fatalf("%q: the differences are %q (%v)", files, got, err)
		}
	}
}

func TestDifferencesAreNamedWithoutSecrets(t *testing.T) {
	from := desire("v", "2", "token", "old", "disable", "a,b", "etcd-arg", "x=1", "etcd-arg", "y=1").settings(k3s)
	to := desire("debug", "true", "token", "new", "disable", "b,c", "etcd-arg", "x=2", "etcd-arg", "--y=1").settings(k3s)
	want := []string{"debug changes from unset to true", "disable gains c", "disable loses a", "etcd-arg changes x", "token changes", "v changes from 2 to unset"}
	if got := differences(from, to); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestARewrittenFileIsJudgedByWhatTheNodeReports(t *testing.T) {
	const environment, proxies, registries = unitFile + ".env", "/etc/default/k3s", "/etc/rancher/k3s/registries.yaml"
	files := map[string]string{unitFile: unitWith("server --tls-san a --cluster-init"), configFile: "disable: [traefik]\ntoken: secret\nmisspelt: 1",
		environment: "K3S_NODE_NAME=s1\nNO_PROXY=a", proxies: "HTTP_PROXY=b", registries: ""}
	reports := func(version, words, name string) (own corev1.Node) {
		args, _ := json.Marshal(strings.Fields(words))
		own.Status.NodeInfo.KubeletVersion = version
		own.Annotations = map[string]string{"k3s.io/node-args": string(args),
			"k3s.io/node-env": fmt.Sprintf(`{"K3S_NODE_NAME":%q,"K3S_DATA_DIR":"/var/lib/rancher/k3s/data/abc"}`, name)}
		return own
	}
	const words = "server --disable traefik --token ******** --tls-san a --cluster-init"
	same := reports("v1.33.4+k3s1", words, "s1")
	for _, c := range []struct {
		name      string
		report    corev1.Node
		rewritten []string
		want      string
	}{
		{"nothing was written", corev1.Node{}, nil, ""},
		{"the installer ran again", same, []string{unitFile, environment, "/usr/local/bin/k3s"}, ""},
		{"the config got another mode", same, []string{configFile}, ""},
		{"the config was edited", reports("v1.33.4+k3s1", strings.Replace(words, "traefik", "servicelb", 1), "s1"), []string{configFile},
			"the config " + configFile + " changed; disable gains traefik; disable loses servicelb"},
		{"a variable was edited", reports("v1.33.4+k3s1", words, "old"), []string{unitFile, environment},
			"the unit " + unitFile + " changed; the environment file " + environment + " changed; node-name changes from old to s1"},
		{"the Node shows no proxy", same, []string{proxies, environment}, "the environment file " + proxies + " changed; the environment file " + environment + " changed"},
		{"the Node shows no registries", same, []string{registries}, "the registries file " + registries + " changed"},
		{"the binary is another", reports("v1.33.3+k3s1", words, "s1"), []string{"/usr/local/bin/k3s"}, "the binary /usr/local/bin/k3s changed"},
		{"a run was cut off before its restart", same, []string{unitFile + ".d/runner.conf"}, "the unit " + unitFile + ".d/runner.conf changed"},
		{"the Node has no annotations", corev1.Node{Status: same.Status}, []string{configFile}, "the config " + configFile + " changed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			n := adoptedNode(t, files)
			for _, path := range c.rewritten {
				n.inputs[path] = cmp.Or(n.inputs[path], units.Input{Kind: "unit", Digest: "new"})
				n.machine.inputs[path] = units.Input{Kind: n.inputs[path].Kind, Digest: n.inputs[path].Digest, ChangedAt: 300}
			}
			n.nodeReport = parseNodeReport(k3s, &c.report)
			reasons := n.reasons()
			if len(reasons) > 0 {
				reasons = n.explain(reasons)
			}
			if got := strings.Join(reasons, "; "); got != c.want {
				t.Errorf("got %q", got)
			}
		})
	}
}

func certificateFor(t *testing.T, commonName string, names ...string) string {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: commonName}, DNSNames: names, IPAddresses: []net.IP{net.ParseIP("192.0.2.11")}}
	der, err := x509.CreateCertificate(cryptorand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func TestAServersOwnNamesAreInItsCertificateUnasked(t *testing.T) {
	for _, c := range []struct {
		files map[string]string
		has   []string
		want  string
	}{
		{nil, []string{"s1", "lingering.example"}, "lingering.example"},
		{nil, nil, "lingering.example,s1"},
		{map[string]string{configFile: marker + "tls-san: [192.0.2.11]"}, []string{"s1"}, "192.0.2.11,lingering.example"},
		{map[string]string{configFile: marker + "node-name: s1"}, []string{"s1"}, "192.0.2.11,lingering.example,s1"},
	} {
		n := adoptedNode(t, c.files)
		n.host.data.servingCert = certificateFor(t, "k3s", c.has...)
		if got := n.withoutImpliedNames(desire("tls-san", "192.0.2.11,s1,lingering.example")).settings(k3s).text("tls-san"); got != c.want {
			t.Errorf("%q, %q: got %s", c.files, c.has, got)
		}
	}
}

func TestLaterTasksLearnTheNodesNameAndAddress(t *testing.T) {
	for flags, want := range map[string]string{
		"--node-ip 192.0.2.11":                  "None",
		"--node-name legacy --node-ip 10.0.0.5": "{'node_name': 'legacy', 'node_ip': '10.0.0.5'}",
		"--node-name %H-0a1b2c3d":               "{'node_name': 's1-0a1b2c3d'}",
		"--with-node-id":                        "{'node_name': 's1-0a1b2c3d'}",
	} {
		n := adoptedNode(t, map[string]string{unitFile: unitWith("server " + flags)})
		n.host.data.kubeletCert = certificateFor(t, "system:node:s1-0a1b2c3d")
		if got := value.Repr(n.identityFacts()); got != want {
			t.Errorf("%s: got %s", flags, got)
		}
		if n.NodeName, n.NodeIP = "given", "192.0.2.1"; n.identityFacts() != nil {
			t.Errorf("%s: a fact hides the inventory's variable", flags)
		}
	}
}

func TestAReleaseMustNotDropSettings(t *testing.T) {
	const shipped, own = "/usr/local/lib/systemd/system/rke2-server", "/etc/systemd/system/rke2-server.service"
	const flagged = "ExecStart=/usr/local/bin/rke2 server --cni calico"
	for _, c := range []struct {
		prefix string
		files  map[string]string
		want   string
	}{
		{"/usr/local", map[string]string{shipped + ".service": "ExecStart=/usr/local/bin/rke2 server", shipped + ".env": "HOME=/root", "/etc/default/rke2-server": "A=b"}, ""},
		{"/usr/local", map[string]string{shipped + ".service": flagged, shipped + ".env": "HOME=/root\nHTTPS_PROXY=a"}, "losing --cni, HTTPS_PROXY"},
		{"/usr/local", map[string]string{own: flagged}, ""},
		{"/opt/rke2", map[string]string{own: flagged}, "losing --cni"},
		{"/opt/rke2", map[string]string{own + ".d/override.conf": flagged}, ""},
	} {
		o := hostWith(t, "s1", c.files)
		o.product, o.unit.Name = rke2, "rke2-server"
		wantRefusal(t, checkReleaseKeeps(o, c.prefix), c.want)
	}
}

func TestRegistriesAreComparedByMeaning(t *testing.T) {
	ours, _ := yamlfile.Marshal(yamlNode(value.NewDict("configs", value.NewDict("r", value.NewDict("auth", value.NewDict("password", 1234))))))
	want, _, _ := registriesView(ours)
	for theirs, same := range map[string]bool{"mirrors:\nconfigs: {r: {auth: {password: 1234}}}": true, "configs: {r: {auth: {password: 12345}}}": false} {
		if got, _, _ := registriesView(theirs); (got == want) != same {
			t.Errorf("%q means %s, and ours %s", theirs, got, want)
		}
	}
}
