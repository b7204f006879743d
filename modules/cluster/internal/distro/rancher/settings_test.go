package rancher

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/cluster"
)

const vendorUnit = `[Service]
# ExecStart=/old/k3s server
ExecStart=/usr/local/bin/k3s \
    server \
	'--cluster-cidr' \
	'10.50.0.0/16' \
	--cluster-init \
	'--disable=traefik' '--disable' 'servicelb,local-storage' \
	-t "pass word" $EXTRA --node-label=at=${ZONE} \

`

func TestSettingsComeFromEverySource(t *testing.T) {
	o := hostWith(t, "s1", map[string]string{
		unitFile:                          vendorUnit,
		unitFile + ".d/zone.conf":         "[Service]\nEnvironment=ZONE=a \"K3S_NODE_NAME=from unit\"\n",
		unitFile + ".env":                 "K3S_URL='https://192.0.2.1:6443'\nK3S_TOKEN=loses\nK3S_NODE_NAME=\"from-env\"\nEXTRA=--https-listen-port 7443\n",
		configFile:                        "cluster-cidr: 10.1.0.0/16\ntls-san: [a]\nkubelet-arg: [x=1]\ndebug: yes\nservice-cidr: 10.2.0.0/16\n",
		configFile + ".d/10-more.YML":     "tls-san+: b\nkubelet-arg: [y=2]\nnode-taint+: [t=1:NoSchedule]\n",
		configFile + ".d/20-last.yaml":    "service-cidr: [10.3.0.0/16, \"fd00::/112\"]\n",
		configFile + ".d/30-empty.yaml":   "# nothing\n",
		configFile + ".d/99-off.yaml.bak": "cluster-domain: ignored\n",
	})
	for key, want := range map[string]string{
		"cluster-cidr": "10.50.0.0/16 in " + unitFile, "cluster-init": "true in " + unitFile, "token": "pass word in " + unitFile,
		"disable": "local-storage,servicelb,traefik in " + unitFile, "https-listen-port": "7443 in " + unitFile, "node-label": "at=a in " + unitFile,
		"server": "https://192.0.2.1:6443 in " + unitFile + ".env", "node-name": "from-env in " + unitFile + ".env",
		"debug": "true in " + configFile, "tls-san": "a,b in " + configFile + ".d/10-more.YML", "kubelet-arg": "y=2 in " + configFile + ".d/10-more.YML",
		"node-taint": "t=1:NoSchedule in " + configFile + ".d/10-more.YML", "service-cidr": "10.3.0.0/16,fd00::/112 in " + configFile + ".d/20-last.yaml",
		"cluster-domain": "cluster.local by default",
	} {
		if got := o.settings.text(key) + " " + o.settings.origin(key); got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
}

func TestADropInReplacesExecStart(t *testing.T) {
	o := hostWith(t, "s1", map[string]string{unitFile: vendorUnit,
		unitFile + ".d/override.conf": "[Service]\nExecStart=\nExecStart=/opt/bin/k3s --debug agent --server=https://a:6443\n"})
	if o.launch.Command[0] != "/opt/bin/k3s" || o.settings.text("debug") != "true" || o.settings.text("cluster-cidr") != "10.42.0.0/16" {
		t.Errorf("got %q, %v", o.launch.Command, o.settings)
	}
}

func randomText(random *rand.Rand) string {
	pieces := []string{"a", "0600", "yes", "null", "~", "1e3", " ", "#", ": ", "'", `"`, `\`, "{{ x }}", "- ", "é", "%", "$", "*", "&", "\t", "\n"}
	var text strings.Builder
	for range 1 + random.IntN(5) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestAnyTextSurvivesTheConfigFile(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		entries := []entry{{key: "token", values: []string{randomText(random)}},
			{key: "kubelet-arg", values: []string{randomText(random), randomText(random)}, appends: random.IntN(2) == 0}}
		content, shown, err := configText(entries)
		parsed, parseErr := parseConfig("config.yaml", content)
		if err != nil || parseErr != nil || !reflect.DeepEqual(parsed.entries, entries) {
			t.Fatalf("%q came back as %q (%v, %v) from:\n%s", entries[0].values, parsed.entries[0].values, err, parseErr, content)
		}
		if !strings.HasPrefix(shown, "token: \""+hidden+"\"\nkubelet-arg") {
			t.Fatalf("the diff would show:\n%s", shown)
		}
	}
}

func TestEachRoleGetsItsOwnKeys(t *testing.T) {
	on := true
	a := args{InstallSpec: cluster.InstallSpec{CNI: "cilium", TLSSAN: []string{"api.example.com"}, FeatureGates: map[string]bool{"B": false, "A": true}, Ranges: cluster.Ranges{ClusterCIDR: []string{"10.50.0.0/16", "fd00:42::/56"}}}, RancherSpec: cluster.RancherSpec{Disable: []string{"traefik"}, SecretsEncryption: &on, EmbeddedRegistry: &on, ServerConfig: value.NewDict("disable", "servicelb", "etcd-snapshot-retention", 9), AgentConfig: value.NewDict("kubelet-arg", []any{"max-pods=50"})}}
	a.APIVIP = "192.0.2.50"
	const gates = `
  - "feature-gates=A=true,B=false"
`
	for _, c := range []struct {
		product    product
		role, want string
	}{
		{k3s, "agent", "kubelet-arg:" + gates + "  - \"max-pods=50\"\nkube-proxy-arg:" + gates},
		{k3s, "server", `cluster-cidr: "10.50.0.0/16,fd00:42::/56"
service-cidr: "10.43.0.0/16"
flannel-backend: "none"
disable-network-policy: true
disable:
  - "traefik"
  - "servicelb"
tls-san:
  - "192.0.2.50"
  - "api.example.com"
secrets-encryption: true
embedded-registry: true
kubelet-arg:` + gates + "kube-proxy-arg:" + gates + "kube-apiserver-arg:" + gates + "kube-controller-manager-arg:" + gates + "kube-scheduler-arg:" + gates +
			"etcd-snapshot-retention: \"9\"\n"},
	} {
		a.Role = cluster.Role(c.role)
		asked := a.askedFor(c.product)
		if got, err := renderConfig(asked); err != nil || got != c.want {
			t.Errorf("%s: %v, got:\n%s", c.role, err, got)
		}
	}
	asked := a.askedFor(rke2)
	if got := merge(nil, source{"", asked}); got.text("cni") != "none" || got.text("flannel-backend")+got.text("disable-network-policy")+got.text("secrets-encryption") != "" {
		t.Errorf("RKE2 gets %v", got)
	}
}
