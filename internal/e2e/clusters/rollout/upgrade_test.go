package rollout

import (
	"testing"

	"example.com/runner/internal/testing/lab"
)

// The shortest real upgrade, for every CI run. etcd has a folder of its own, as on a server with a disk for it.
func TestKubeadmUpgrade(t *testing.T) {
	const ownDisk = "kubeadm_cluster_config: {etcd: {local: {dataDir: /srv/etcd}}}\n"
	c := newCluster(t, 1, 1, lab.KubeadmVars(t, lab.OlderKubernetes)+ownDisk)
	server, agent := c.Hosts[0], c.Hosts[1]
	c.Site(t).WantChanged()
	c.addWitnesses(t)
	c.setVars(t, lab.KubeadmVars(t, lab.NewerKubernetes)+ownDisk)

	step(t, "no flag leaves out the preflight, the drain or the snapshot", func(t *testing.T) {
		c.play(t, "upgrade.yaml", "--start-at-task", "Install Kubernetes").WantFailed("without the preflight checks")
		c.play(t, "upgrade.yaml", "--skip-tags", "always").WantFailed("without the preflight checks")
		c.play(t, "upgrade.yaml", "--skip-tags", "controller").WantFailed("without the snapshot")
		server.Run(t, `kubeadm version | grep -F "$1"`, lab.OlderKubernetes)
	})

	step(t, "the upgrade goes as planned", func(t *testing.T) {
		c.wantAsPlanned(t, []string{
			"node1: restart containerd", "node1: restart control-plane", "node1: restart kubelet",
			"node2: drain", "node2: restart containerd", "node2: restart kubelet",
		}, "upgrade.yaml")
		c.wantKubeadmUpgraded(t, "v"+lab.NewerKubernetes)
	})

	t.Run("the timer saves, and prunes only its own", func(t *testing.T) {
		c.play(t, "backup.yaml", "--tags", "schedule").WantChanged()
		server.Run(t, `cd /var/lib/etcd-snapshots; rm before-*; mkdir kept
			touch scheduled-node1-1000000000.db scheduled-by-hand-node1-1000000000.db kept/scheduled-node1-1000000000.db
			systemctl start runner-etcd-snapshot.service
			[ ! -e scheduled-node1-1000000000.db ]; ls scheduled-by-hand-* kept/*; [ -s scheduled-node1-*.db ]`)
	})

	t.Run("a node whose kubelet has gone is not taken for Ready", func(t *testing.T) {
		agent.Run(t, "systemctl stop kubelet")
		c.Write(t, "wait.yaml", "- {hosts: agents, gather_facts: false, tasks: [node_wait: {timeout: 3}]}")
		c.play(t, "wait.yaml").WantFailed("has sent no new heartbeat")
	})

	t.Run("reset takes etcd's data", func(t *testing.T) {
		server.Run(t, "[ -d /srv/etcd/member ]")
		c.play(t, "reset.yaml", "-e", "confirm="+server.Address).WantChanged()
		server.Run(t, "[ ! -e /srv/etcd/member ]")
	})
}
