package status

import (
	"path/filepath"
	"strconv"
	"testing"

	"example.com/runner/internal/testing/lab"
)

// node1 is the server and node2 an agent. node3 stays blank.
func TestKubeadm(t *testing.T) {
	lab.Full(t)
	l := lab.New(t, 3)
	c := cluster{l, l.Init(t, l.ClusterInventory(1, lab.KubeadmVars(t, lab.OlderKubernetes)), "--distribution", "kubeadm")}
	server, agent, blank := l.Hosts[0], l.Hosts[1], l.Hosts[2]
	kubectl := filepath.Join("/srv/lab", "k8s-"+lab.OlderKubernetes, "bin/kubectl") + " --kubeconfig=/etc/kubernetes/admin.conf --cache-dir=/run/kubectl "
	c.Site(t, "--limit", "node1,node2").WantChanged()
	const version = "v" + lab.OlderKubernetes

	t.Run("the cluster is shown, and nothing is written", func(t *testing.T) {
		c.Run(t, "play", "backup.yaml", "-i", "inventory.yaml").WantChanged()
		files := c.Fingerprint(t, "/var/lib/etcd", "/var/lib/containerd", "/var/lib/cni", "/var/lib/kubelet/pods", "/var/lib/kubelet/*_state", "/tmp")
		c.wantScreen(t, 2, []string{"2 of 3 nodes ready", "node1 server Ready " + version, "node2 agent Ready " + version, "node3: not-installed",
			"ready on 1 of 1 server ", "1 of 1 voting, margin 0: node1", "ago on node1: backup-node1-", "backup.yaml finished"})
		files.WantUnchanged(t)
		c.wantRuns(t, "[{[backup.yaml]  map["+version+":2]} {[site.yaml] node1,node2 map["+version+":2]}]")
	})

	t.Run("the first expiry is openssl's, and preflight shows one too", func(t *testing.T) {
		want := server.Run(t, `cd /etc/kubernetes
			{ for file in pki/*.crt pki/etcd/*.crt /var/lib/kubelet/pki/kubelet-client-current.pem; do openssl x509 -noout -enddate -in $file; done
			for file in admin super-admin scheduler controller-manager; do
				sed -n 's/.*client-certificate-data: //p' $file.conf | base64 -d | openssl x509 -noout -enddate
			done; } | cut -d= -f2 | date -f - +%s | sort -n | head -n 1`)
		want = min(want, agent.Run(t, "openssl x509 -noout -enddate -in /var/lib/kubelet/pki/kubelet-client-current.pem | cut -d= -f2 | date -f - +%s"))
		first := c.state(t).Certificate
		if first == nil || strconv.FormatInt(first.Expires.Unix(), 10) != want {
			t.Fatalf("got %v, want %s", first, want)
		}
		c.Site(t, "--limit", "node1,node2", "--tags", "preflight").WantUnchanged("expires on " + first.Expires.Format("2006-01-02"))
	})

	t.Run("blocked port", func(t *testing.T) {
		block(t, blank, "6443", "DROP")
		c.wantScreen(t, 2, []string{"node3: blocked-port: it cannot reach " + server.Address + ":6443"})
	})

	t.Run("duplicate name", func(t *testing.T) {
		c.Write(t, "host_vars/node3.yaml", "node_name: node2\n")
		defer c.Write(t, "host_vars/node3.yaml", "{}\n")
		c.wantNodes(t, "node1 Ready; node2 Ready; node3 NotJoined duplicate-name not-installed")
	})

	agent.Run(t, "systemctl stop kubelet; cp /etc/kubernetes/kubelet.conf /root/kubelet.conf")
	server.Run(t, kubectl+"delete node node2")

	t.Run("other CA", func(t *testing.T) {
		defer agent.Run(t, "systemctl stop kubelet")
		agent.Run(t, `sed -i "s|certificate-authority-data: .*|certificate-authority-data: $1|" /etc/kubernetes/kubelet.conf`,
			server.Run(t, "base64 -w0 /etc/kubernetes/pki/front-proxy-ca.crt"))
		start(t, agent, "kubelet", "certificate signed by unknown authority")
		c.wantNodes(t, "node1 Ready; node2 NotJoined other-ca; node3 NotJoined not-installed")
	})

	t.Run("wrong token", func(t *testing.T) {
		defer agent.Run(t, "systemctl stop kubelet; rm /etc/kubernetes/bootstrap-kubelet.conf; rm -r /var/lib/kubelet/pki; mv /root/pki /var/lib/kubelet/")
		agent.Run(t, `cd /etc/kubernetes; rm kubelet.conf; mv /var/lib/kubelet/pki /root/
			sed -e '/client-key:/d' -e 's/client-certificate: .*/token: abcdef.0123456789abcdef/' /root/kubelet.conf >bootstrap-kubelet.conf`)
		start(t, agent, "kubelet", "Unauthorized")
		c.wantNodes(t, "node1 Ready; node2 NotJoined wrong-token; node3 NotJoined not-installed")
	})

	t.Run("a stopped API leaves the nodes unknown", func(t *testing.T) {
		agent.Run(t, "cp /root/kubelet.conf /etc/kubernetes/; systemctl start kubelet")
		server.Eventually(t, patience, kubectl+"wait node/node2 --for=condition=Ready")
		c.wantNodes(t, "node1 Ready; node2 Ready; node3 NotJoined not-installed")
		server.Run(t, "mv /etc/kubernetes/manifests/kube-apiserver.yaml /root/")
		server.Eventually(t, patience, "if pidof kube-apiserver; then exit 1; fi")
		c.wantScreen(t, 2, []string{"node2 agent Unknown " + version, "api-down", "1 of 1 voting", "Addons unknown", "node3: server-down"})
	})
}
