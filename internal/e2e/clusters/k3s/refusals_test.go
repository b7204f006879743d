package k3s

import (
	"os"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/testing/standin"
)

func TestRefusalsLeaveHostsAndClusterUnchanged(t *testing.T) {
	c := built(t)
	for _, refusal := range []struct {
		name  string
		flags []string
		want  string
	}{
		{"downgrade", []string{"-e", "version=v1.33.3+k3s1"}, standin.K3s + " to v1.33.3+k3s1 is a downgrade"},
		{"skipped minor", []string{"-e", "version=v1.35.0+k3s1"}, "upgrade to v1.34 first"},
		{"agents ahead of the servers", []string{"-e", "version=" + standin.K3sRespin, "--limit", "agents"}, "newer than the control plane"},
		{"another pod range", []string{"-e", "cluster_cidr=10.50.0.0/16"}, "cluster-cidr is 10.42.0.0/16 by default, and cannot change to 10.50.0.0/16"},
		{"another token", []string{"-e", "cluster_token=not-the-clusters"}, "cluster_token is not the token of the cluster"},
		{"another distribution", []string{"-e", "distribution=rke2 version=" + standin.RKE2}, "the host is already a k3s server"},
	} {
		t.Run(refusal.name, func(t *testing.T) {
			c.untouched(t, func() { c.Site(t, refusal.flags...).WantFailed(refusal.want) })
		})
	}
}

func TestAnUpgradeOfAllPassesCheckMode(t *testing.T) {
	c := built(t)
	c.untouched(t, func() {
		c.Site(t, "--check", "-e", "version="+standin.K3sRespin).WantChanged("it runs " + standin.K3s + ", not " + standin.K3sRespin)
	})
}

func TestRebuiltFirstServerJoins(t *testing.T) {
	c := built(t)
	first := c.servers[0]
	identity := c.kubectl(t, "get", "namespace", "kube-system", "--output=jsonpath={.metadata.uid}")
	standin.Wipe(t, first)
	blank := first.Fingerprint(t)

	c.Site(t, "--limit", first.Name).WantFailed("stale etcd member", "kubectl delete node "+first.Name)

	// Nothing listens on port 9 of the other servers.
	unreachable := []string{c.Write(t, "host_vars/node2.yaml", "ansible_port: 9"), c.Write(t, "host_vars/node3.yaml", "ansible_port: 9")}
	c.Site(t, "--limit", first.Name).WantFailed("cannot tell whether a cluster exists", "node2", "node3")
	for _, file := range unreachable {
		os.Remove(file)
	}

	const authority = "/var/lib/rancher/k3s/server/tls/server-ca.crt"
	c.servers[2].Run(t, `cp "$1" /run/kept.crt; cp "${1%/*}"/client-ca.crt "$1"`, authority)
	differing := c.Site(t, "--limit", first.Name)
	c.servers[2].Run(t, `cp /run/kept.crt "$1"`, authority)
	differing.WantFailed("the servers hold different clusters")
	blank.WantUnchanged(t)

	c.kubectl(t, "delete", "node", first.Name)
	for deadline := time.Now().Add(2 * time.Minute); votingMembers(t, c.servers[1]) != 2; time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			t.Fatal("the deleted server is still an etcd member")
		}
	}
	c.Site(t, "--limit", first.Name).WantChanged()
	if config := first.Read(t, "/etc/rancher/k3s/config.yaml"); strings.Contains(config, "cluster-init") || !strings.Contains(config, "https://"+c.servers[1].Address+":6443") {
		t.Errorf("the rebuilt server was not told to join:\n%s", config)
	}
	wantEqual(t, "the cluster's identity", standin.Kubectl(t, first, "get", "namespace", "kube-system", "--output=jsonpath={.metadata.uid}"), identity)
	if members := votingMembers(t, first); members != 3 {
		t.Errorf("etcd has %d voting members, want 3", members)
	}
	c.Site(t).WantUnchanged()
	c.wantAllReady(t, standin.K3s)
}
