package kubeadm_test

import (
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
)

// Three servers and no agents, behind an address that the test moves by hand.
func TestThreeServers(t *testing.T) {
	lab.Full(t)
	l := lab.New(t, 3)
	vip := strings.TrimSuffix(l.Address, "1") + "200"
	c := newCluster(t, l, lab.NewerKubernetes, 3, "api_vip: "+vip+"\nkube_vip: false\ntls_san: [api.example.com]\nfeature_gates: {ImageVolume: true}\n")
	first, second, third := c.Hosts[0], c.Hosts[1], c.Hosts[2]
	first.Run(t, `ip address add "$1/32" dev eth0`, vip)
	votingMembers := func(t *testing.T) int {
		members := second.Run(t, `cd /etc/kubernetes/pki/etcd
			curl -fsS --cacert ca.crt --cert healthcheck-client.crt --key healthcheck-client.key -d {} https://127.0.0.1:2379/v3/cluster/member/list`)
		return strings.Count(members, `"clientURLs"`) - strings.Count(members, `"isLearner"`)
	}

	step(t, "an init that started nothing is discarded", func(t *testing.T) {
		c.interrupt(t, first, "/etc/kubernetes/pki/ca.key", "-e", "cluster_cidr=10.99.0.0/16")
		first.Run(t, "test ! -e /var/lib/kubelet/config.yaml")
	})

	step(t, "interrupted joins of servers are finished", func(t *testing.T) {
		c.interrupt(t, second, "/etc/kubernetes/manifests/etcd.yaml")
		c.interrupt(t, third, "/etc/kubernetes/kubelet.conf")
		// As when the kubelet had written that file, and had no certificate yet.
		third.Run(t, "systemctl stop kubelet; rm -f /var/lib/kubelet/pki/kubelet-client-* /etc/kubernetes/bootstrap-kubelet.conf")
		c.Site(t).WantChanged()
		if got := votingMembers(t); got != 3 {
			t.Errorf("etcd has %d voting members", got)
		}
		c.wantNoJoinCredentials(t)
		if taints := c.kubectl(t, "get", "nodes", "-o", "jsonpath={.items[*].spec.taints[*].key}"); strings.Contains(taints, "control-plane") {
			t.Errorf("servers without agents must take pods, but have the taints %s", taints)
		}
		for _, h := range c.Hosts {
			h.Run(t, `grep -q feature-gates=ImageVolume=true /etc/kubernetes/manifests/kube-apiserver.yaml
				for name in "$2" api.example.com; do
					curl -fsS --cacert /etc/kubernetes/pki/ca.crt --connect-to "::$1:" "https://$name:6443/livez"
				done
				test "$(stat -c %a /etc/kubernetes/pki/ca.key)" = 600`, h.Address, vip)
		}
	})

	step(t, "a second run changes and restarts nothing", func(t *testing.T) {
		pids := c.mainPIDs(t)
		c.Site(t).WantUnchanged()
		c.wantRestarted(t, pids)
	})

	step(t, "a rebuilt first server joins, once its old member is gone", func(t *testing.T) {
		first.Run(t, `ip address delete "$1/32" dev eth0; kubeadm reset --force --skip-phases remove-etcd-member; rm -rf /var/lib/etcd`, vip)
		// Setting the link's address announces the VIP. Without that, the first server goes on forwarding
		// SYNs, whose answers keep the clients' stale ARP entries alive.
		second.Run(t, `ip address add "$1/32" dev eth0; echo 1 >/proc/sys/net/ipv4/conf/eth0/arp_notify
			ip link set eth0 address "$(cat /sys/class/net/eth0/address)"`, vip)
		c.awaitKubectl(t, "delete", "node", "node1", "--ignore-not-found", "--request-timeout=10s")
		before := first.Fingerprint(t, workingPaths...)
		refusal := c.Site(t, "--limit", "node1").WantFailed("etcd still has the member node1")
		before.WantUnchanged(t)

		_, id, _ := strings.Cut(refusal.Output, "etcdctl member remove ")
		second.Eventually(t, patience, `cd /etc/kubernetes/pki/etcd
			curl -fsS --cacert ca.crt --cert healthcheck-client.crt --key healthcheck-client.key \
				-d "{\"ID\": \"$(printf %u "0x$1")\"}" https://127.0.0.1:2379/v3/cluster/member/remove`, strings.Fields(id)[0])
		c.Site(t, "--limit", "node1").WantChanged()
		if first.Read(t, "/etc/kubernetes/pki/ca.crt") != second.Read(t, "/etc/kubernetes/pki/ca.crt") || votingMembers(t) != 3 {
			t.Error("the first server did not join the others")
		}
		c.Site(t).WantUnchanged()
	})
}
