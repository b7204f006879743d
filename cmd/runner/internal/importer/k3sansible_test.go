package importer

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/vault"
	"example.com/runner/inventory"
)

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
