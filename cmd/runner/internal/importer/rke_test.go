package importer

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"example.com/runner/cmd/runner/internal/project"
	"example.com/runner/internal/cmdline"
	"example.com/runner/internal/value"
	"example.com/runner/inventory"
)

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
