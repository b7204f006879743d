package rollout

import (
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
)

func TestKubeadmUpgradeLosesNoRequest(t *testing.T) {
	lab.Full(t)
	const newer = "v" + lab.NewerKubernetes
	c := newCluster(t, 1, 2, lab.KubeadmVars(t, lab.OlderKubernetes))
	c.Site(t).WantChanged()
	c.apply(t, web)
	c.addWitnesses(t)
	c.setVars(t, lab.KubeadmVars(t, lab.NewerKubernetes))

	t.Run("agents cannot go first", func(t *testing.T) {
		c.play(t, "upgrade.yaml", "--limit", "agents").WantFailed("would be newer than the control plane")
	})

	step(t, "the upgrade goes as planned, one worker at a time", func(t *testing.T) {
		stopWatching := c.watchCordons(t)
		c.wantNoLoss(t, func() {
			c.wantAsPlanned(t, []string{
				"node1: restart containerd", "node1: restart control-plane", "node1: restart kubelet",
				"node2: drain", "node2: restart containerd", "node2: restart kubelet",
				"node3: drain", "node3: restart containerd", "node3: restart kubelet",
			}, "upgrade.yaml")
		})
		if got := stopWatching(); !slices.Equal(got, []string{"node2", "node3"}) {
			t.Errorf("cordoned at once: %q, want node2 and then node3", got)
		}
	})

	t.Run("the next run changes nothing", func(t *testing.T) { c.wantKubeadmUpgraded(t, newer) })

	t.Run("a reboot of the workers loses none either", func(t *testing.T) {
		c.wantNoLoss(t, func() { c.wantRebooted(t, c.Hosts[1:], []string{"node2", "node3"}, "--limit", "agents") })
		c.wantInService(t, newer)
	})
}

func TestKubeadmUpgradeOfThreeServersSurvivesAKill(t *testing.T) {
	lab.Full(t)
	c := newCluster(t, 3, 0, lab.KubeadmVars(t, lab.OlderKubernetes))
	c.Site(t).WantChanged()
	c.setVars(t, lab.KubeadmVars(t, lab.NewerKubernetes))
	stopWatching := c.watchCordons(t)
	run := c.start(t, "upgrade.yaml")
	run.await(t, "kubeadm [upgrade/staticpods]")
	run.kill()
	if nodes := c.nodes(t); !strings.HasPrefix(nodes, "node1 v"+lab.OlderKubernetes+" True true ") {
		t.Fatalf("want the first server drained and not yet upgraded, got:\n%s", nodes)
	}
	c.Home = t.TempDir()
	t.Log(c.play(t, "upgrade.yaml").WantChanged().Output)
	if got := stopWatching(); !slices.Equal(got, []string{"node1", "node2", "node3"}) {
		t.Errorf("cordoned at once: %q, want the servers in turn", got)
	}
	for i, h := range c.Hosts {
		if applied := strings.Contains(h.Read(t, "/var/log/kubeadm-upgrade.log"), "[upgrade] SUCCESS"); applied != (i == 0) {
			t.Errorf("%s: ran kubeadm upgrade apply is %t", h.Name, applied)
		}
	}
	c.wantKubeadmUpgraded(t, "v"+lab.NewerKubernetes)
}

func (c *cluster) wantKubeadmUpgraded(t *testing.T, version string) {
	t.Helper()
	c.wantInService(t, version)
	for _, server := range c.Hosts[:c.servers] {
		server.Run(t, `/proc/$(pidof kube-apiserver)/exe --version | grep -F "$1"`, version)
	}
	wantEqual(t, "kube-proxy", c.kubectl(t, "-n", "kube-system", "get", "daemonset/kube-proxy", "-o", "jsonpath={..image}"), "registry.k8s.io/kube-proxy:"+version)
	wantEqual(t, "the snapshots", c.snapshots(t), "before-"+version+"-node1")
	wantEqual(t, "the snapshot's mode, its checksum, and the version in it", c.Hosts[0].Run(t, `file=$(echo /var/lib/etcd-snapshots/*.db)
		stat -c %a "$file"
		[ "$(head -c -32 "$file" | sha256sum | cut -c-64)" = "$(tail -c 32 "$file" | od -An -v -tx1 | tr -d ' \n')" ] && echo whole
		grep -aoE 'kubernetesVersion: v[0-9.]+' "$file" | sort -u`), "600\nwhole\nkubernetesVersion: v"+lab.OlderKubernetes)
	c.play(t, "upgrade.yaml").WantUnchanged()
	c.Site(t).WantUnchanged()
}
