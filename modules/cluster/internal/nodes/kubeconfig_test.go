package nodes

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"example.com/runner/internal/testing/apiserver"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/gpu"
	"example.com/runner/playbooks"
	"example.com/runner/runner/playtest"
)

const otherCluster = `apiVersion: v1
kind: Config
current-context: other
contexts: [{name: other, context: {cluster: other, user: other}}]
clusters: [{name: other, cluster: {server: "https://192.0.2.99:6443", certificate-authority: relative/ca.crt}}]
users: [{name: other, user: {token: someone-elses-token}}]
`

func saving(arguments string) string {
	return "- hosts: localhost\n  gather_facts: false\n  tasks:\n    - kubeconfig: {" + arguments + "}\n"
}

func wantPrivate(t *testing.T, path string) {
	t.Helper()
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("want %s with mode 0600, got %v, %v", path, info, err)
	}
}

func TestKubeconfigDestination(t *testing.T) {
	l, api := twoServers(t)
	api.AddNode(t, "node3")
	p := playtest.New(t, l.ClusterInventory(2, ""), cluster.WithSpec(Modules()...)...)
	t.Setenv("HOME", p.Dir)
	p.Write(".kube/config", otherCluster)
	play, saved := saving("path: out/lab.yaml, context: lab"), filepath.Join(p.Dir, "out/lab.yaml")

	out := p.Converge(play)
	wantPrivate(t, saved)
	if want := "https://" + l.Hosts[0].Address + ":6443"; out.Value("server") != want || !strings.Contains(p.Read("out/lab.yaml"), "server: "+want) {
		t.Errorf("want %s in:\n%s", want, p.Read("out/lab.yaml"))
	}
	if p.Read(".kube/config") != otherCluster || strings.Contains(out.String(), apiserver.Token) {
		t.Errorf("the default file changed, or the credentials were shown:\n%s", out)
	}
	if err := os.Chmod(saved, 0o644); err != nil {
		t.Fatal(err)
	}
	p.Run(play).WantChanged("-mode: 0644")
	wantPrivate(t, saved)

	t.Log("a deleted file returns, and points past a server that cannot be reached from here")
	l.Hosts[0].Run(t, closePort)
	p.Run(play).WantUnchanged()
	if err := os.Remove(saved); err != nil {
		t.Fatal(err)
	}
	p.Run(play).WantChanged("server: https://" + l.Hosts[1].Address + ":6443")
	p.Run(play).WantUnchanged()

	t.Log("behind an address that is not the node's own, the file names the certificate, and works")
	l.Hosts[0].Run(t, "iptables -F INPUT")
	p.Write("host_vars/node1.yaml", "node_ip: 127.0.0.77")
	p.Run(saving("path: nat.yaml")).WantChanged("server: https://" + l.Hosts[0].Address + ":6443")
	p.Run("- hosts: localhost\n  gather_facts: false\n  tasks:\n    - node_wait: {kubeconfig: nat.yaml, node_name: node3, timeout: 20}\n").WantUnchanged()

	p.Converge(saving("path: out/lab.yaml, context: lab, api_endpoint: '2001:db8:7::a', api_vip: 192.0.2.50")).WantOK("server: https://[2001:db8:7::a]:6443")
}

func TestMergingIsOptIn(t *testing.T) {
	l, _ := twoServers(t)
	p := playtest.New(t, l.ClusterInventory(2, ""), cluster.WithSpec(Modules()...)...)
	target := p.Write("dotfiles/config", otherCluster)
	if err := os.Symlink(target, filepath.Join(p.Dir, "config")); err != nil {
		t.Fatal(err)
	}
	p.Run(saving("path: config")).WantFailed(`holds another cluster, "other"`, "merge")
	p.Run(saving("path: inventory.yaml")).WantFailed("is not a kubeconfig")
	p.Run(saving("path: dotfiles")).WantFailed("is not a file")
	if p.Read("dotfiles/config") != otherCluster {
		t.Fatal("a refusal changed the file")
	}

	p.Converge(saving("path: config, merge: true"))
	wantPrivate(t, target)
	merged, err := clientcmd.LoadFromFile(target)
	if err != nil || merged.CurrentContext != "other" || len(merged.Contexts) != 2 || merged.AuthInfos["k3s"].Token != apiserver.Token ||
		merged.AuthInfos["other"].Token != "someone-elses-token" || merged.Clusters["other"].CertificateAuthority != "relative/ca.crt" {
		t.Errorf("%v:\n%s", err, p.Read("config"))
	}
}

// The nodes' status is simulated.
func TestRoleVerify(t *testing.T) {
	l, api := twoServers(t)
	api.AddNode(t, "node1")
	api.AddNode(t, "node2")
	api.AddNode(t, "node3", func(node *corev1.Node) { node.Status.Conditions[0].Status = corev1.ConditionFalse })
	p := playtest.New(t, l.ClusterInventory(2, "node_ready_timeout: 3\n"), cluster.WithSpec(append(Modules(), gpu.Modules()...)...)...)
	p.Options.BuiltInRoles = playbooks.Roles
	const play = "- hosts: servers:agents\n  gather_facts: false\n  roles: [verify]\n"

	p.Write("host_vars/node3.yaml", "node_labels: {zone: 'a b'}")
	p.Run("- hosts: servers:agents\n  gather_facts: false\n  tasks: [{node_labels: {hosts: [node1, node3]}, run_once: true, check_only: true}]\n").WantFailed("node3", `"a b"`)

	p.Write("host_vars/node3.yaml", "node_labels: {zone: a}\nnode_taints: ['gpu:NoSchedule']")
	p.Run(play).WantFailed("node3 is not Ready")
	wantPrivate(t, filepath.Join(p.Dir, "kubeconfig"))
	wantNode(t, api, "node3", "map[zone:a] [gpu:NoSchedule]")
	wantNode(t, api, "node1", "map[] []")

	p.Options.ExtraVars = []string{"cni=none"}
	p.Run(play).WantUnchanged()
}

func TestAnotherClusterIsNeverReplaced(t *testing.T) {
	l, _ := twoServers(t)
	p := playtest.New(t, l.ClusterInventory(2, "distribution: k3s\n"), cluster.WithSpec(Modules()...)...)
	sameName := strings.ReplaceAll(otherCluster, "other", "k3s")
	sameUser := strings.NewReplacer("user: other", "user: k3s", "users: [{name: other", "users: [{name: k3s").Replace(otherCluster)
	for _, text := range []string{sameName, sameUser} {
		p.Write("config", text)
		p.Run(saving("path: config")).WantFailed("holds another cluster", "192.0.2.99", "kubeconfig_context")
		p.Run(saving("path: config, merge: true")).WantFailed("holds another cluster")
		if p.Read("config") != text {
			t.Fatal("a refusal changed the file")
		}
	}

	for _, server := range []string{l.Hosts[0].Address + ":7443", "lb.example:7443", "lb.example"} {
		p.Write("config", strings.Replace(sameName, "192.0.2.99:6443", server, 1))
		p.Run(saving("path: config, api_endpoint: lb.example")).WantFailed("holds another cluster", server)
	}

	t.Log("the same cluster, rebuilt, is replaced, and a user that somebody added stays")
	rebuilt := strings.Replace(sameName, "192.0.2.99", l.Hosts[1].Address, 1)
	p.Write("config", strings.Replace(rebuilt, "users: [", "users: [{name: dev, user: {token: devs-token}}, ", 1))
	p.Converge(saving("path: config"))
	if got := p.Read("config"); strings.Contains(got, "someone-elses-token") || !strings.Contains(got, "devs-token") {
		t.Errorf("got:\n%s", got)
	}

	t.Log("blank hosts are judged before the install")
	for _, server := range l.Hosts[:2] {
		server.Run(t, "rm "+adminFile)
	}
	p.Check(saving("path: config")).WantOK()
	p.Write("config", sameName)
	p.Check(saving("path: config")).WantFailed("holds another cluster")
}
