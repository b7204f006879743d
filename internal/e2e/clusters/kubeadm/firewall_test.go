package kubeadm_test

import (
	"testing"

	"example.com/runner/internal/testing/lab"
)

func TestClusterBehindFirewalls(t *testing.T) {
	lab.Full(t)
	c := newCluster(t, lab.New(t, 3, lab.WithoutPython()), lab.OlderKubernetes, 1, "firewall: ufw\n")
	c.Write(t, "host_vars/node3.yaml", "firewall: firewalld\n")
	c.Site(t).WantChanged()
	c.Hosts[1].Run(t, "ufw status | grep -x 'Status: active'")
	c.Hosts[2].Run(t, "firewall-cmd --state")
	c.kubectl(t, "apply", "-f", "web.yaml")
	c.wantPodsServed(t)
	c.Site(t).WantUnchanged()
}
