package importer

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"example.com/runner/cmd/runner/internal/project"
	"example.com/runner/internal/cmdline"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/internal/vault"
	"example.com/runner/inventory"
)

// imported is an import that was written and loaded again.
type imported struct {
	*inventory.Inventory
	t                  *testing.T
	dir, text, summary string
	result             Result
}

func importFile(t *testing.T, source string, keys *vault.Keyring) imported {
	t.Helper()
	result, err := Import(source, "", inventory.Loader{Vault: keys})
	if err != nil {
		t.Fatal(err)
	}
	return reload(t, result, keys)
}

func reload(t *testing.T, result Result, keys *vault.Keyring) imported {
	t.Helper()
	dir := t.TempDir()
	if err := result.Write(dir); err != nil {
		t.Fatal(err)
	}
	inv, err := inventory.Loader{Vault: keys}.Load(filepath.Join(dir, project.Inventory))
	if err != nil || len(inv.Warnings()) > 0 {
		t.Fatalf("%v, loading:\n%s", err, result.files[project.Inventory])
	}
	return imported{inv, t, dir, result.files[project.Inventory], result.Summary(dir), result}
}

// write makes a folder of names and contents, and returns the first file.
func write(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, pair[0])
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(pair[1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, files[0])
}

// wantVars takes lines of "HOST VARIABLE VALUE".
func (i imported) wantVars(lines string) {
	i.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		want := strings.SplitN(strings.TrimSpace(line), " ", 3)
		written, _ := i.Vars(want[0]).Get(want[1])
		v, err := template.Env{Scope: hostVariables{&variables{i.Inventory, nil, map[string]bool{}}, want[0]}}.Eval(written)
		if got := value.Text(v); err != nil || got != want[2] {
			i.t.Errorf("%s has %s = %s (%v), want %s", want[0], want[1], got, err, want[2])
		}
	}
}

func (i imported) wantOmitted(want ...string) {
	i.t.Helper()
	var got []string
	for _, o := range i.result.cluster.omitted {
		got = append(got, o.name)
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		i.t.Errorf("want %q left out:\n%s", want, i.summary)
	}
	if strings.Contains(i.summary, "SECRET") {
		i.t.Errorf("a secret is shown:\n%s", i.summary)
	}
}

func (i imported) wantOnlyKnownVariables() {
	i.t.Helper()
	known, err := project.ClusterVariables()
	if err != nil {
		i.t.Fatal(err)
	}
	for _, setting := range i.AllSettings() {
		if !strings.HasPrefix(setting.Name, "ansible_") && !slices.Contains(known, setting.Name) {
			i.t.Errorf("no playbook reads %s", setting.Name)
		}
	}
}

func TestK3sAnsible(t *testing.T) {
	i := importFile(t, "testdata/k3s-ansible.yml", nil)
	i.wantVars(`
		192.0.2.11 group_names ['servers']
		192.0.2.11 distribution k3s
		192.0.2.11 version v1.33.4+k3s1
		192.0.2.11 disable ['servicelb', 'traefik']
		192.0.2.11 tls_san ['kube.example.com']
		192.0.2.11 secrets_encryption True
		192.0.2.11 node_name None
		cp2 server_config {'write-kubeconfig-mode': '0640', 'kubelet-arg': ['max-pods=200', 'eviction-hard=memory.available<5%']}
		cp2 node_name two
		cp2 node_ip 10.0.0.12
		cp2 ansible_host 192.0.2.12
		192.0.2.21 cni builtin
		192.0.2.21 cluster_cidr 10.50.0.0/16
		192.0.2.21 cluster_token SECRET-join
		192.0.2.21 api_endpoint None
		192.0.2.21 agent_config {'node-label': 'zone=a'}
		192.0.2.21 ansible_port 22
		192.0.2.22 ansible_port 2222
		192.0.2.22 group_names ['agents', 'edge']
		192.0.2.22 registries {'mirrors': {'docker.io': {'endpoint': ['https://mirror.example.com']}}, 'configs': {'mirror.example.com': {'auth': {'username': 'pull', 'password': 'SECRET-registry'}}}}`)
	i.wantOmitted("ansible_python_interpreter", "token-file in extra_agent_args", "extra_service_envs", "extra_manifests", "backup_bucket", "the host balancer")
	i.wantOnlyKnownVariables()
	if !strings.Contains(i.summary, "testdata/k3s-ansible.yml:25: extra_service_envs: the hosts keep it") {
		t.Errorf("the summary lacks a place:\n%s", i.summary)
	}
}

func TestTheOlderK3sAnsible(t *testing.T) {
	i := importFile(t, write(t, "hosts.ini", "[master]\n192.0.2.11\n[node]\n192.0.2.2[1:2]\n[k3s_cluster:children]\nmaster\nnode\n", "group_vars/all.yml", `
master_ip: "{{ groups['master'][0] }}0"
k3s_server_location: /srv/k3s
extra_server_args: --flannel-backend=none --disable-network-policy --disable-kube-proxy
extra_agent_args: ""`), nil)
	i.wantVars(`
		192.0.2.11 data_dir /srv/k3s
		192.0.2.11 server_config {'disable-network-policy': True}
		192.0.2.22 data_dir None
		192.0.2.22 cni none
		192.0.2.22 cilium_kube_proxy_replacement True
		192.0.2.22 api_endpoint 192.0.2.110`)
	if i.wantOmitted(); !strings.Contains(i.summary, "k3s-node.service") {
		t.Errorf("nothing is said of the agents' unit:\n%s", i.summary)
	}
}

func TestK3sAnsibleVariables(t *testing.T) {
	for n, c := range []struct{ vars, want, omitted string }{
		{`{api_endpoint: "2001:db8::1", api_port: 7443, token: 123}`, "s api_endpoint [2001:db8::1]:7443\ns cluster_token 123", ""},
		{`{extra_server_args: "server --disable-etcd -t -SECRET"}`, "s server_role control-plane\ns cluster_token -SECRET", ""},
		{`{server_config_yaml: {disable-apiserver: true, disable-scheduler: true, disable-controller-manager: true}}`, "s server_role etcd\ns server_config None", ""},
		{`{extra_server_args: "--node-ip {{ ansible_default_ipv4.address }} -t SECRET"}`, "s node_ip None", "extra_server_args"},
		{`{extra_server_args: "--token 'SECRET"}`, "s cluster_token None", "extra_server_args"},
		{`{extra_server_args: "--token a SECRET"}`, "s cluster_token None", "extra_server_args"},
		{`{server_config_yaml: "token: [SECRET"}`, "s server_config None", "server_config_yaml"},
		{`{extra_server_args: --embedded-registry}`, "s embedded_registry None", "embedded-registry in extra_server_args"},
		{`{server_config_yaml: "write-kubeconfig-mode: 0644"}`, "s server_config None", "write-kubeconfig-mode in server_config_yaml"},
		{`{server_config_yaml: "write-kubeconfig-mode: 644", extra_server_args: -o /k --kube-controller-arg v=2}`,
			"s server_config {'write-kubeconfig-mode': '644', 'write-kubeconfig': '/k', 'kube-controller-manager-arg': 'v=2'}", ""},
		{`{server_config_yaml: "cluster-cidr: 10.9.0.0/16", extra_server_args: --cluster-cidr 10.9.0.0/16}`, "s cluster_cidr 10.9.0.0/16", ""},
		{`{extra_server_args: "--token\u00a0SECRET"}`, "s server_config None", "extra_server_args"},
		{`{token: "SECRET{{"}`, "s cluster_token None", "token"},
		{`{version: 3}`, "s version None", "version"},
		{`{token: "{{ token }}"}`, "s cluster_token None", "token"},
	} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			i := importFile(t, write(t, "hosts.yml", "server:\n  hosts: {s: }\n  vars: "+c.vars), nil)
			i.wantVars(c.want)
			i.wantOmitted(slices.DeleteFunc([]string{c.omitted}, func(name string) bool { return name == "" })...)
		})
	}
}

func TestWhatCameOutOfAVaultGoesIntoOne(t *testing.T) {
	secret, keys := vault.Secret{Password: "open sesame"}, &vault.Keyring{}
	keys.Add(secret)
	sealed := func(text string) string {
		ciphertext, err := vault.Encrypt([]byte(text), secret, nil)
		if err != nil {
			t.Fatal(err)
		}
		return string(ciphertext)
	}
	const hosts = "server:\n  hosts: {s: }\n  vars:\n    token: '{{ vault_token }}'\n    ansible_password: \"{{ lookup('env', 'PW') }}\"\n"
	inline := write(t, "hosts.yml", hosts, "group_vars/all.yml", "vault_token: !vault |\n  "+strings.ReplaceAll(sealed("SECRET-inline"), "\n", "\n  "))
	withoutPassword, err := Import(inline, "", inventory.Loader{})
	if err != nil {
		t.Fatal(err)
	}
	reload(t, withoutPassword, keys).wantVars("s cluster_token SECRET-inline")

	i := importFile(t, write(t, "hosts.yml", hosts, "group_vars/all.yml", sealed("vault_token: SECRET-file\nserver_config_yaml: 'agent-token: SECRET-inner'\n")), keys)
	i.wantVars("s cluster_token SECRET-file\ns server_config {'agent-token': 'SECRET-inner'}")
	if i.wantOmitted(); strings.Contains(i.text, "SECRET") || !strings.Contains(i.text, "{{ lookup('env', 'PW') }}") {
		t.Errorf("a secret is in plain text, or the lookup is gone:\n%s", i.text)
	}
}

func TestRKE(t *testing.T) {
	i := importFile(t, "testdata/cluster.yml", nil)
	if got := i.Hosts("servers"); !slices.Equal(got, []string{"store", "api"}) || !strings.Contains(i.summary, "is not converted in place") {
		t.Errorf("the servers are %q, and the summary is:\n%s", got, i.summary)
	}
	i.wantVars(`
		store distribution rke2
		store server_role etcd
		store node_ip 10.0.0.11
		store ansible_ssh_private_key_file ~/.ssh/nodes
		store etcd_args {'election-timeout': '5000'}
		store snapshot_every 6h
		store snapshot_keep_for 48h
		api server_role control-plane
		api node_taints ['CriticalAddonsOnly=true:NoExecute']
		api tls_san ['kube.example.com']
		api disable ['rke2-metrics-server']
		api cluster_cidr 10.60.0.0/16
		api service_cidr 10.61.0.0/16
		api server_config {'cni': 'flannel', 'ingress-controller': 'none', 'service-node-port-range': '30000-31000', 'cluster-dns': '10.61.0.10', 'system-default-registry': 'registry.example.com:5000'}
		api api_server_args {'v': '2', 'service-account-issuer': ['https://a.example.com', 'https://b.example.com'], 'audit-log-maxage': 7, 'audit-log-path': '/var/log/kube-audit/audit.json', 'enable-admission-plugins': ['AlwaysPullImages']}
		api audit_policy {'apiVersion': 'audit.k8s.io/v1', 'kind': 'Policy', 'rules': [{'level': 'RequestResponse'}]}
		w1.example.com group_names ['agents']
		w1.example.com ansible_user deploy
		w1.example.com ansible_port 2222
		w1.example.com node_labels {'node-role.kubernetes.io/worker': 'true', 'tier': '1.10', 'ssd': 'yes'}
		w1.example.com node_taints ['dedicated=db:NoSchedule']
		w1.example.com kubelet_args {'max-pods': '250'}
		w1.example.com registries {'configs': {'registry.example.com:5000': {'auth': {'username': 'pull', 'password': 'SECRET-{{ registry }}'}}}}
		w1.example.com serial 20%
		w1.example.com drain_timeout 120
		w1.example.com addons ['rke-addons']`)
	i.wantOmitted("kubernetes_version", "nodes[].docker_socket", "nodes[].ssh_key", "network.options", "ingress.default_backend",
		"cloud_provider", "services.etcd.backup_config.s3backupconfig", "services.kube-api.extra_binds", "addons_include[]")
	i.wantOnlyKnownVariables()
	for name, want := range map[string]string{project.Inventory: "name: EventRateLimit", "addons/rke-addons/addon.yaml": "file: 02-namespace.yaml",
		"addons/rke-addons/01-addons.yaml": "{{ not a template }}", "addons/rke-addons/02-namespace.yaml": "kind: Namespace"} {
		content, err := os.ReadFile(filepath.Join(i.dir, name))
		if info, _ := os.Stat(filepath.Join(i.dir, name)); err != nil || info.Mode() != 0o600 || !strings.Contains(string(content), want) {
			t.Errorf("%s is readable by others, or lacks %q (%v):\n%s", name, want, err, content)
		}
	}
}

// "rke config" writes every key, with an empty value for those that were not asked for.
func TestEmptyKeysOfRKEAreNotListed(t *testing.T) {
	i := importFile(t, write(t, "cluster.yml", `
nodes: [{address: a, port: "22", internal_address: "", role: [controlplane, worker, etcd], ssh_key: "", labels: {}, taints: []}]
services:
  etcd: {image: "", extra_args: {}, uid: 0, snapshot: null, retention: "", creation: "", backup_config: null}
  kube-api: {pod_security_policy: false, always_pull_images: false, audit_log: null, extra_binds: []}
  kubelet: {fail_swap_on: false, generate_serving_certificate: false}
bastion_host: {address: "", port: "", ignore_proxy_env_vars: false}
cloud_provider: {name: ""}
restore: {restore: false, snapshot_name: ""}
kubernetes_version: ""
addons: ""
dns: null`), nil)
	i.wantOmitted()
	i.wantVars("a ansible_port 22\na node_taints None\na addons None\na snapshot_every None\na ansible_ssh_common_args None")
}

func TestTheBastion(t *testing.T) {
	for given, want := range map[string]string{
		"bastion_host: {address: '2001:db8::1', user: u}":                   "-J u@[2001:db8::1]:22",
		"bastion_host: {address: b, port: 2200, user: u}\nssh_key_path: /k": "-o ProxyCommand=ssh -W '[%h]:%p' -i/k -l u -p 2200 -- b",
		"bastion_host: {address: 'b;c', ssh_key_path: '~/my key'}":          "-o ProxyCommand=ssh -W '[%h]:%p' '-i~/my key' -p 22 -- 'b;c'",
	} {
		i := importFile(t, write(t, "cluster.yml", "nodes: [{address: a, role: [etcd, controlplane]}]\n"+given), nil)
		arguments, _ := i.Vars("a").Get("ansible_ssh_common_args")
		if got := strings.Join(cmdline.Split(value.Text(arguments)), " "); got != want {
			t.Errorf("%s: got %s", given, got)
		}
		i.wantOmitted()
	}
}

func TestRefusals(t *testing.T) {
	const whole = "{address: a, role: [etcd, controlplane]}"
	for content, want := range map[string]string{
		"all: {hosts: {a: }}":                               "has neither hosts in a group server",
		"kubernetes_version: v1":                            "no node has the role controlplane",
		"nodes: [{address: a, role: [controlplane]}]":       "no node has the role etcd",
		"nodes: [{address: a, role: worker}]":               "in.yml:1:9: a node needs an address and a list of roles",
		"nodes: [{address: a, role: [control-plane]}]":      `did you mean "controlplane"?`,
		"nodes: [{address: a, role: [etcd], port: ssh}]":    `"ssh" is not a port`,
		"nodes: [{address: '2001:db8::1', role: [worker]}]": "set hostname_override",
		"nodes: [" + whole + ", " + whole + "]":             "two nodes have the name a",
		"nodes: [" + whole:                                  "invalid YAML",
	} {
		_, err := Import(write(t, "in.yml", content), "", inventory.Loader{})
		if err == nil || !strings.Contains(err.Error()+diag.HintOf(err), want) {
			t.Errorf("%s: got %v, want %s", content, err, want)
		}
	}
}

func TestAnErrorQuotesNoSecret(t *testing.T) {
	for _, vars := range []string{"{token: *SECRET}", "{ansible_password: !SECRET x}", "token=SECRET"} {
		_, err := Import(write(t, "in.yml", "server:\n  hosts: {a: }\n  vars: "+vars), "", inventory.Loader{})
		if said := fmt.Sprint(err, diag.HintOf(err)); !strings.Contains(said, "in.yml:3:") || strings.Contains(said, "SECRET") {
			t.Errorf("%s: got %s", vars, said)
		}
	}
}

func TestNoFileIsOverwrittenAndNoneIsLeftThen(t *testing.T) {
	result, err := Import("testdata/cluster.yml", "", inventory.Loader{})
	dir := filepath.Dir(write(t, project.Inventory, "mine"))
	if err != nil || result.Write(dir) == nil {
		t.Fatalf("want a refusal to write, got %v", err)
	}
	content, _ := os.ReadFile(filepath.Join(dir, project.Inventory))
	if entries, _ := os.ReadDir(dir); string(content) != "mine" || len(entries) != 1 {
		t.Errorf("the folder has %v, and the inventory %q", entries, content)
	}
}

// A key that is added to any mapping of cluster.yml reaches the inventory, or is listed, by itself or with what holds it.
func TestNoKeyOfRKEIsDroppedSilently(t *testing.T) {
	sample, err := os.ReadFile("testdata/cluster.yml")
	var document yaml.Node
	if err != nil || yaml.Unmarshal(sample, &document) != nil {
		t.Fatal(err)
	}
	mappings := 0
	var try func(node *yaml.Node, path string)
	try = func(node *yaml.Node, path string) {
		for at, child := range node.Content {
			if node.Kind == yaml.SequenceNode {
				try(child, path+"[]")
			} else if at%2 == 1 {
				try(child, path+"."+node.Content[at-1].Value)
			}
		}
		if node.Kind != yaml.MappingNode {
			return
		}
		mappings++
		for _, added := range []string{"text", "false", "0", "[a]", "{a: b}"} {
			var v yaml.Node
			if err := yaml.Unmarshal([]byte(added), &v); err != nil {
				t.Fatal(err)
			}
			node.Content = append(node.Content, textNode("novel"), v.Content[0])
			text, _ := yaml.Marshal(&document)
			node.Content = node.Content[:len(node.Content)-2]
			result, err := Import(write(t, "cluster.yml", string(text)), "", inventory.Loader{})
			if err != nil {
				t.Fatal(err)
			}
			if !strings.Contains(result.files[project.Inventory], "novel: ") && !strings.Contains(result.files[project.Inventory], "novel:\n") &&
				!slices.ContainsFunc(result.cluster.omitted, func(o omission) bool { return strings.HasPrefix(path+".", "."+o.name+".") }) {
				t.Errorf("%s.novel: %s is dropped", path, added)
			}
		}
	}
	if try(document.Content[0], ""); mappings < 30 {
		t.Errorf("only %d mappings were tried", mappings)
	}
}

func TestEachHostReadsBackItsOwnVariables(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "0600", "yes", "null", "~", "1e3", "1:30", " ", "#", ": ", "'", `"`, `\`, "{{ x }}", "{#", "- ", "é", "*", "\t", "\n", "\r", "\x1b"}
	for range 100 {
		text := func() string {
			return pieces[random.IntN(len(pieces))] + []string{"", pieces[random.IntN(len(pieces))]}[random.IntN(2)]
		}
		choices := []any{text(), text(), value.NewDict(text(), []any{text(), 7, true})}
		c, want := newCluster("source"), map[string]*value.Dict{}
		c.omit(diag.Pos{File: text()}, text(), text())
		for n := range 1 + random.IntN(4) {
			h := &host{fmt.Sprint("h", n), n%2 == 0, &value.Dict{}}
			for _, name := range []string{"one", "two", "node_name"} {
				if pick := random.IntN(6); pick < 5 {
					h.vars.Set(name, choices[max(pick-2, 0)])
				}
			}
			c.hosts, want[h.name] = append(c.hosts, h), h.vars.Clone()
		}
		rendered, err := c.render(nil)
		if err != nil {
			t.Fatal(err)
		}
		i := reload(t, Result{c, map[string]string{project.Inventory: rendered}}, nil)
		for name, vars := range want {
			got := &value.Dict{}
			for _, setting := range i.Settings(name) {
				got.Set(setting.Name, setting.Value)
			}
			if !value.Equal(got, vars) {
				t.Fatalf("%s has %s, want %s:\n%s", name, value.Repr(got), value.Repr(vars), rendered)
			}
		}
	}
}
