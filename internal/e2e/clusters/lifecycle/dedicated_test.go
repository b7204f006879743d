package lifecycle_test

import (
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

// node1 and node3 run only etcd, and node2 only the control plane.
func TestDedicatedServers(t *testing.T) {
	lab.Full(t)
	c := shape{distribution: "k3s", release: standin.K3s, servers: 3}.boot(t)
	first, api, last := c.Hosts[0], c.Hosts[1], c.Hosts[2]
	for h, role := range map[*lab.Host]string{first: "etcd", api: "control-plane", last: "etcd"} {
		c.Write(t, "host_vars/"+h.Name+".yaml", "server_role: "+role)
	}
	c.step(t, "install", c.install)
	c.step(t, "back up", func(t *testing.T) {
		c.backUp(t)
		last.Run(t, "systemctl is-active runner-etcd-snapshot.timer")
		api.Run(t, "! systemctl cat runner-etcd-snapshot.timer")
	})
	c.step(t, "renew", func(t *testing.T) {
		// Of two members, none can restart without the quorum.
		c.play(t, "rotate-certs.yaml", "--allow-quorum-loss").WantChanged()
		c.wantWorking(t)
	})
	c.step(t, "remove", func(t *testing.T) {
		c.play(t, "remove-node.yaml", "node=node2", confirm).WantFailed("would have no API server")
		c.play(t, "remove-node.yaml", "node=node3", confirm).WantChanged("remove the etcd member node3")
		c.wantMembers(t, first)
		c.play(t, "remove-node.yaml", "node=node1", confirm).WantFailed("would have no etcd")
		c.play(t, "reset.yaml", "--limit=node1", confirm).WantFailed("no other server runs etcd")
	})
	c.step(t, "restore", func(t *testing.T) {
		running := standin.Processes(t, first, api)
		for _, vars := range []string{"server_role: etcd", "{}"} {
			c.Write(t, "host_vars/node1.yaml", vars)
			c.play(t, "restore.yaml", c.restoreVars()...).WantFailed("the first has the role etcd")
		}
		if now := standin.Processes(t, first, api); now != running {
			t.Errorf("a refusal took the servers from %q to %q", running, now)
		}
		c.Write(t, "host_vars/node1.yaml", "server_role: all")
		c.kubectl(t, "delete", "secret", "before")
		c.play(t, "restore.yaml", c.restoreVars()...).WantChanged()
		c.want(t, "secret/before", "get", "secrets", "--output=name")
		c.wantMembers(t, first, last)
		c.wantWorking(t)
	})
}
