package k3s

import (
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

// As in an adopted cluster, the inventory, the Nodes and etcd's members do not agree on names.
func TestServersAreIdentifiedBeforeTheyAreRemoved(t *testing.T) {
	lab.Full(t)
	c := newProject(t, lab.New(t, 3), 3, standin.K3s)
	first, second, third := c.Hosts[0], c.Hosts[1], c.Hosts[2]
	c.Write(t, "group_vars/all.yaml", "cluster_name: lab")
	c.Site(t, "-e", "cni=builtin").WantChanged()
	remove := func(node string) lab.Outcome {
		return c.Run(t, "play", "remove-node.yaml", "-i", "inventory.yaml", "-e", "confirm=lab node="+node)
	}

	third.Run(t, `systemctl stop k3s; sed -i 's/^node-name:.*/node-name: renamed/' /etc/rancher/k3s/config.yaml
		rm /var/lib/rancher/k3s/agent/client-kubelet.*; systemctl start k3s`)
	first.Eventually(t, 2*time.Minute, "k3s kubectl get node renamed")
	c.Write(t, "host_vars/node3.yaml", "node_name: renamed")
	second.Run(t, "systemctl stop k3s")
	remove("node3").WantFailed("etcd would lose its quorum")
	third.Run(t, "systemctl is-active k3s")

	c.Write(t, "host_vars/node2.yaml", "{node_name: other, ansible_port: 9}")
	remove("other").WantFailed("knows this host's address as node2")
	c.Write(t, "host_vars/node2.yaml", "ansible_port: 9")
	remove("node2").WantChanged("remove the etcd member node2-")
	remove("node2").WantUnchanged()

	c.Write(t, "host_vars/node3.yaml", "{}")
	remove("renamed").WantChanged("remove the etcd member node3-", "uninstall k3s")
	remove("node3").WantChanged("delete the Node node3")
	if got := standin.Kubectl(t, first, "get", "nodes", "--output=name"); got != "node/node1" {
		t.Errorf("the Nodes are %q", got)
	}
}
