package kubeadm_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
)

// One server and two agents. node2 takes containerd from Debian's package, and node3, which has no Python, comes later.
func TestCluster(t *testing.T) {
	c := newCluster(t, lab.New(t, 3), lab.OlderKubernetes, 1, "")
	const packaged = "containerd_source: package\ncontainerd_version: ''\nkubeadm_runc_version: ''\n"
	c.Write(t, "host_vars/node2.yaml", packaged)
	server, late := c.Hosts[0], c.Hosts[2]

	step(t, "check mode on blank hosts writes nothing", func(t *testing.T) {
		before := c.Fingerprint(t)
		c.Site(t, "--check", "--diff").WantChanged("bootstrap the cluster at "+server.Address+":6443", "has not bootstrapped the cluster yet")
		c.Site(t, "-e", "server_config=x").WantFailed("server_config has no effect")
		before.WantUnchanged(t)
	})

	step(t, "an interrupted init is finished", func(t *testing.T) {
		c.interrupt(t, server, "/var/lib/kubelet/config.yaml", "--limit", "node1,node2")
		authority := server.Read(t, "/etc/kubernetes/pki/ca.crt")
		c.Site(t, "--limit", "node1,node2").WantChanged()
		if server.Read(t, "/etc/kubernetes/pki/ca.crt") != authority {
			t.Error("a second cluster was founded")
		}
	})

	step(t, "a join that cannot reach the API names the address", func(t *testing.T) {
		late.Run(t, "iptables -A OUTPUT -p tcp --dport 6443 -j DROP")
		defer late.Run(t, "iptables -D OUTPUT -p tcp --dport 6443 -j DROP")
		c.Site(t, "--limit", "node3", "--tags", "agents", "-e", "kubeadm_timeout=5").WantFailed("waiting for node3 to reach", server.Address+":6443")
		late.Run(t, "test ! -e /usr/local/bin/kubelet")
	})

	step(t, "a join that fails shows the journal and leaves no token", func(t *testing.T) {
		late.Write(t, "/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--no-such-flag\n")
		defer late.Run(t, "rm /etc/default/kubelet")
		c.Site(t, "--limit", "node3", "-e", "kubeadm_timeout=40").
			WantFailed("join the cluster at "+server.Address+":6443", "journal of kubelet", "unknown flag: --no-such-flag")
		c.wantNoJoinCredentials(t)
	})

	step(t, "an interrupted join is finished under --limit", func(t *testing.T) {
		late.Run(t, "systemctl stop kubelet")
		c.interrupt(t, late, "/etc/kubernetes/kubelet.conf", "--limit", "node3")
		c.awaitKubectl(t, "get", "node", "node3")
		c.Site(t, "--limit", "node3").WantChanged()
		c.wantNoJoinCredentials(t)
	})

	step(t, "the kubeconfig shows the nodes", func(t *testing.T) {
		if info, err := os.Stat(filepath.Join(c.Dir, "kubeconfig")); err != nil || info.Mode().Perm() != 0o600 {
			t.Fatalf("want a kubeconfig with mode 0600, got %v, %v", info, err)
		}
		got := c.kubectl(t, "get", "nodes", "-o", `jsonpath={range .items[*]}{.metadata.name} {.status.addresses[0].address} `+
			`{.status.nodeInfo.kubeletVersion} {.status.conditions[?(@.type=="Ready")].status} [{.spec.taints[?(@.key=="node-role.kubernetes.io/control-plane")].effect}];{end}`)
		want := ""
		for i, h := range c.Hosts {
			want += fmt.Sprintf("%s %s v%s True [%s];", h.Name, h.Address, lab.OlderKubernetes, []string{"NoSchedule", "", ""}[i])
		}
		if got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
		if config := c.kubectl(t, "-n", "kube-system", "get", "configmap", "kube-proxy", "-o", "yaml"); !strings.Contains(config, "maxPerCore: 0") {
			t.Errorf("kube_proxy_config is not in:\n%s", config)
		}
		for i, program := range []string{"/usr/local/bin/containerd", "/usr/bin/containerd"} {
			if got := c.Hosts[i].Run(t, "readlink /proc/$(pidof containerd)/exe"); got != program {
				t.Errorf("%s runs %s, want %s", c.Hosts[i].Name, got, program)
			}
		}
	})

	step(t, "pods are served across nodes", func(t *testing.T) {
		c.kubectl(t, "apply", "-f", "web.yaml")
		c.wantPodsServed(t)
	})

	step(t, "a second run changes and restarts nothing", func(t *testing.T) {
		pids, files := c.mainPIDs(t), c.Fingerprint(t, workingPaths...)
		c.Env = []string{"XDG_CACHE_HOME=" + t.TempDir()}
		c.Site(t, "-e", "artifact_source=/no/such/folder").WantUnchanged()
		c.Env = nil
		c.Site(t, "--check").WantUnchanged()
		c.wantRestarted(t, pids)
		files.WantUnchanged(t)
	})

	step(t, "what cannot be applied is refused", func(t *testing.T) {
		files := c.Fingerprint(t, workingPaths...)
		for vars, text := range map[string]string{
			`{"cluster_cidr": "10.99.0.0/16"}`:   "cluster_cidr is 10.99.0.0/16, but the cluster was set up with 10.244.0.0/16",
			`{"version": "v1.35.1"}`:             "1. Kubernetes 1.34.x; 2. Kubernetes 1.35.1",
			`{"version": "v1.32.1"}`:             "is a downgrade",
			`{"tls_san": ["api.example.com"]}`:   "tls_san is api.example.com, but the cluster was set up with none",
			`{"kubelet_config": {"maxPod": 50}}`: `unknown field "maxPod"`,
		} {
			c.Site(t, "-e", vars).WantFailed(text)
		}
		files.WantUnchanged(t)
	})

	step(t, "changed configuration restarts only its service", func(t *testing.T) {
		pids := c.mainPIDs(t)
		c.Write(t, "host_vars/node2.yaml", packaged+"containerd_config: {debug: {level: warn}, plugins: {io.containerd.grpc.v1.cri: {restrict_oom_score_adj: true}}}\n")
		c.Write(t, "host_vars/node3.yaml", "kubelet_config: {maxPods: 50, failSwapOn: false, imageGCHighThresholdPercent: 100, evictionHard: {nodefs.available: 0%, imagefs.available: 0%}}\n")
		c.Write(t, "host_vars/node1.yaml", "kubeadm_schedulable: true\n")
		c.Site(t, "--check").WantChanged("restart kubelet", "restart containerd")
		c.wantRestarted(t, pids)
		c.Site(t).WantChanged()
		c.wantRestarted(t, pids, "node2 containerd", "node3 kubelet")
		c.kubectl(t, "wait", "node/node3", "--for=jsonpath={.status.capacity.pods}=50", "--timeout=5m")
		if taints := c.kubectl(t, "get", "node/node1", "-o", "jsonpath={.spec.taints}"); taints != "" {
			t.Errorf("the server keeps the taints %s", taints)
		}
	})

	step(t, "a restart that is due, and a stopped service, are made up for", func(t *testing.T) {
		pids := c.mainPIDs(t)
		server.Write(t, "/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--v=1\n")
		late.Run(t, "systemctl stop kubelet")
		c.Site(t).WantChanged()
		c.wantRestarted(t, pids, "node1 kubelet", "node3 kubelet")
	})

	step(t, "routes survive a reboot", func(t *testing.T) {
		late.Reboot(t)
		c.kubectl(t, "wait", "node/node3", "--for=jsonpath={.status.nodeInfo.bootID}="+late.Run(t, "cat /proc/sys/kernel/random/boot_id"), "--timeout=5m")
		c.wantPodsServed(t)
		c.Site(t).WantUnchanged()
	})

	step(t, "the cluster registers, gets its addons and sends a heartbeat", c.testAddons)
}

func (c cluster) wantRestarted(t *testing.T, before map[string]string, want ...string) {
	t.Helper()
	now := c.mainPIDs(t)
	maps.DeleteFunc(now, func(name, pid string) bool { return before[name] == pid })
	if got := slices.Sorted(maps.Keys(now)); !slices.Equal(got, want) {
		t.Errorf("restarted %q, want %q", got, want)
	}
}

// wantPodsServed has each pod of web.yaml call the other through DNS and its Service. The answer
// is the server's name and the address that it saw, which must be the calling pod's own.
func (c cluster) wantPodsServed(t *testing.T) {
	t.Helper()
	for from, to := range map[string]string{"node2": "node3", "node3": "node2"} {
		output := c.awaitKubectl(t, "exec", "web-"+from, "--", "sh", "-ec", `hostname -i; timeout 5 wget -qO- "http://$0.default.svc.cluster.local/cgi-bin/who"`, "web-"+to)
		if own, answer, _ := strings.Cut(output, "\n"); answer != "web-"+to+" "+own {
			t.Errorf("the pod on %s, at %s, got %q", from, own, answer)
		}
	}
}
