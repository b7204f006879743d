package k3s

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

func TestBlankHosts(t *testing.T) {
	c := newProject(t, lab.New(t, 5), 3, standin.K3s)
	last := c.agents[1]
	last.Run(t, "mkdir -p /srv/noexec; mount -t tmpfs -o noexec tmpfs /srv/noexec")
	files := c.Fingerprint(t)
	step := func(name string, f func(t *testing.T)) {
		t.Run(name, func(t *testing.T) {
			f(t)
			files.WantUnchanged(t)
		})
	}
	step("check mode passes", func(t *testing.T) {
		c.Site(t, "--check").WantChanged("start k3s", "node1 has not bootstrapped the cluster yet")
		if _, err := os.Stat(filepath.Join(c.Dir, "out")); err == nil {
			t.Error("check mode wrote the kubeconfig")
		}
	})
	step("residue on one host stops all", func(t *testing.T) {
		last.Run(t, "ip link add cilium_host type veth peer name cilium_net")
		defer last.Run(t, "ip link delete cilium_host")
		c.Site(t).WantFailed(last.Name, "cilium_host", "reboot")
	})
	step("preflight reports every finding at once", func(t *testing.T) {
		for name, vars := range map[string]string{
			"node1": "cluster_token: abc123.0123456789abcdef", "node2": "server_config: {cluster-domain: other.local}",
			"node4": "agent_config: {tls-san: [a.example]}", "node5": "data_dir: /srv/noexec/k3s",
		} {
			defer os.Remove(c.Write(t, "host_vars/"+name+".yaml", vars))
		}
		refused := c.Site(t).WantFailed("for agents only", "cluster-domain must be equal on all servers", "tls-san, which is for servers only", "mounted noexec")
		if strings.Contains(refused.Output, "0123456789abcdef") {
			t.Error("the token was printed")
		}
	})
	step("an agent newer than the servers", func(t *testing.T) {
		defer os.Remove(c.Write(t, "host_vars/node4.yaml", "version: "+standin.K3sRespin))
		c.Site(t).WantFailed("an agent at " + standin.K3sRespin + " would be newer than the control plane at " + standin.K3s)
	})
}

func TestBuildsThreeServersAndTwoAgents(t *testing.T) {
	c := built(t)
	c.wantAllReady(t, standin.K3s)
	c.firstRun.WantOK("kubectl --kubeconfig ", "out/lab.yaml --context ")
	if members := votingMembers(t, c.servers[2]); members != 3 {
		t.Errorf("etcd has %d voting members, want 3", members)
	}
	wantEqual(t, "the label and taint", c.kubectl(t, "get", "node", "node5", "--output=jsonpath={.metadata.labels.zone} {.spec.taints[?(@.key==\"dedicated\")].value}"), "a db")
	kubeconfig, err := os.ReadFile(filepath.Join(c.Dir, "out", "lab.yaml"))
	if err != nil || !strings.Contains(string(kubeconfig), "https://"+c.servers[0].Address+":6443") {
		t.Errorf("the kubeconfig does not point at the first server: %v", err)
	}
}

func TestUpstreamsCiliumChartRollsOut(t *testing.T) {
	if !standin.HasCilium() {
		t.Skip("needs upstream's chart under RUNNER_UPSTREAM_DATA; the cluster has the built-in network")
	}
	c := built(t)
	wantEqual(t, "ready pods", c.kubectl(t, "get", "--namespace=kube-system", "daemonset/cilium", "daemonset/cilium-envoy", "deployment/cilium-operator",
		"--output=jsonpath={.items[*].status.numberReady} {.items[*].status.readyReplicas}"), "5 5 2")
}

func TestOneGeneratedTokenIsSharedAndNeverShown(t *testing.T) {
	c := built(t)
	secure := c.servers[0].Run(t, "cat /var/lib/rancher/k3s/server/token")
	password := secure[strings.LastIndex(secure, ":")+1:]
	if len(password) < 32 || strings.Contains(c.firstRun.Output, password) {
		t.Fatalf("the token has %d characters, or was printed", len(password))
	}
	for _, h := range c.Hosts {
		wantEqual(t, "where "+h.Name+" holds the token outside its data",
			h.Run(t, `grep -rlF -- "$1" /etc /run/runner* /var/lib/runner /var/log /home /root /tmp | xargs stat -c '%a %U %n'`, password), "600 root /etc/rancher/k3s/config.yaml")
	}
}

func TestSecondRunChangesNothing(t *testing.T) {
	c := built(t)
	c.untouched(t, func() {
		if output := c.Site(t).WantUnchanged().Output; strings.Count(output, "\n") > 25 {
			t.Errorf("want at most 25 lines:\n%s", output)
		}
		c.Site(t, "--check").WantUnchanged()
	})
}

func TestOneServerWithoutAgents(t *testing.T) {
	l := lab.New(t, 1)
	c := newProject(t, l, 1, standin.K3s)
	withoutAgents, _, _ := strings.Cut(l.ClusterInventory(1, c.vars), "    agents:\n")
	for i, agents := range []string{"", "    agents:\n", "    agents: {hosts: {}}\n"} {
		c.Write(t, "inventory.yaml", withoutAgents+agents)
		if outcome := c.Site(t); i == 0 {
			outcome.WantChanged()
		} else {
			outcome.WantUnchanged()
		}
	}
	wantEqual(t, "the Node", standin.Kubectl(t, l.Hosts[0], "get", "nodes", `--output=jsonpath={.items[*].status.conditions[?(@.type=="Ready")].status}`), "True")
	if typo := c.Site(t, "--limit", "agnet"); typo.Exit == 0 || !strings.Contains(typo.Output, "agnet") {
		t.Errorf("--limit agnet: exit status %d:\n%s", typo.Exit, typo.Output)
	}
}
