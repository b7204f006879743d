package status

import (
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

// node1 to node3 run only etcd, and node4 only the control plane.
func TestSplitRolesOnRKE2(t *testing.T) {
	lab.Full(t)
	l := lab.New(t, 4)
	vars := "distribution: rke2\nversion: " + standin.RKE2 + "\ncni: builtin\nnode_start_timeout: 300\nartifact_source: " + standin.Source(t, l, standin.RKE2) + "\n"
	c := cluster{l, l.Init(t, l.ClusterInventory(4, vars+"server_role: etcd\n"))}
	c.Write(t, "host_vars/node4.yaml", "server_role: control-plane\n")
	c.Site(t, "--tags", "first-server").WantChanged()

	t.Run("a port that keeps the only API from joining", func(t *testing.T) {
		block(t, c.Hosts[3], "2379", "DROP")
		// A server without etcd has no use for this one.
		block(t, c.Hosts[3], "2380", "DROP")
		c.wantScreen(t, 2, []string{"ready on 0 of 1 server ", "1 of 1 voting", "node4: blocked-port: it cannot reach " + c.Hosts[0].Address + ":2379: the connection timed out"})
	})
	c.Site(t).WantChanged()

	t.Run("healthy", func(t *testing.T) {
		c.wantScreen(t, 0, []string{"rke2: ok, 4 of 4 nodes ready", "node1 etcd Ready", "node4 control-plane Ready", "ready on 1 of 1 server ",
			"3 of 3 voting, margin 1: node1, node2, node3", "site.yaml finished"})
	})

	t.Run("a member is down", func(t *testing.T) {
		standin.Wipe(t, c.Hosts[2])
		c.Hosts[3].Eventually(t, patience, "for try in 1 2 3; do /var/lib/rancher/rke2/bin/kubectl --kubeconfig=/etc/rancher/rke2/rke2.yaml get --raw=/readyz; sleep 2; done")
		c.wantScreen(t, 2, []string{"ready on 1 of 1 server ", "2 of 3 voting, margin 0: node1, node2, node3 (no vote)", "node3 etcd NotJoined",
			"node3: stale-node-password", "kubectl delete node node3"})
	})

	t.Run("quorum is lost", func(t *testing.T) {
		standin.Wipe(t, c.Hosts[1])
		c.Hosts[3].Eventually(t, patience, "if /var/lib/rancher/rke2/bin/kubectl --kubeconfig=/etc/rancher/rke2/rke2.yaml get --raw=/readyz; then exit 1; fi")
		c.wantScreen(t, 2, []string{"0 of 3 voting, no quorum", "api-down", "CNI unknown", "Last change unknown"})
	})
}
