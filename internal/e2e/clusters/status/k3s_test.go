package status

import (
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

const owingPlay = `- hosts: node2
  become: true
  gather_facts: false
  tasks: [{command: "true", notify: Reload the shop}, {fail: }]
  handlers: [{name: Reload the shop, command: "true"}]
`

func TestK3s(t *testing.T) {
	const token, wrongToken = "the-right-lab-token", "the-wrong-lab-token"
	l := lab.New(t, 3)
	vars := standin.Vars(standin.Source(t, l, standin.K3s), standin.K3s) + "node_start_timeout: 300\naddons: [banner]\ncluster_token: " + token + "\n"
	c, server, agent := cluster{l, l.Init(t, l.ClusterInventory(1, vars))}, l.Hosts[0], l.Hosts[2]
	c.Write(t, "addons/banner/addon.yaml", "{format: 1, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: banner}}]}")

	t.Run("blank hosts, and wrong input", func(t *testing.T) {
		c.wantNodes(t, "node1 NotJoined not-installed; node2 NotJoined not-installed; node3 NotJoined not-installed")
		c.wantScreen(t, 4, []string{"--deadline must be"}, "--deadline=0")
		c.wantScreen(t, 4, []string{`"format":1`, "k4s"}, "-e", "distribution=k4s", "--output=json")
	})
	c.Site(t).WantChanged()

	t.Run("a healthy cluster is shown, and nothing is written", func(t *testing.T) {
		objects := func() string {
			return standin.Kubectl(t, server, "get", "configmaps,secrets", "-A", "--output=jsonpath={..resourceVersion}")
		}
		files, before := c.Fingerprint(t, standin.Restless...), objects()
		network := "CNI builtin"
		if standin.HasCilium() {
			network = "CNI cilium " + standin.Cilium + ", 3 of 3 pods ready"
		}
		c.wantScreen(t, 0, []string{"k3s: ok, 3 of 3 nodes ready", "node3 agent Ready " + standin.K3s + " " + standin.K3s, "1 of 1 voting, margin 0: node1",
			network, "1 of 1 ready: banner", "first expiry", "Snapshot none", "none pending", "site.yaml finished"})
		files.WantUnchanged(t)
		c.Site(t, "-e", "certificate_warn_days=400").WantUnchanged("expires on", "run rotate-certs.yaml")
		if after := objects(); after != before {
			t.Errorf("the objects' versions went from %s to %s", before, after)
		}
		c.wantRuns(t, "[{[site.yaml]  map["+standin.K3s+":3]}]")
		if record := standin.Kubectl(t, server, "get", "configmap", "runner-runs", "-n", "kube-system", "-o", "yaml"); strings.Contains(record, token) {
			t.Errorf("the token is in:\n%s", record)
		}
	})

	t.Run("what is due is a warning", func(t *testing.T) {
		server.Run(t, "k3s etcd-snapshot save --name by-hand")
		c.Write(t, "owing.yaml", owingPlay)
		c.Run(t, "play", "owing.yaml", "-i", "inventory.yaml").WantFailed()
		defer c.Hosts[1].Run(t, "rm /var/lib/runner/pending/*")
		c.wantScreen(t, 1, []string{"ago on node1: by-hand-node1-", `node2: pending-handler: the handler "Reload the shop"`, "not " + standin.K3sNext,
			"run rotate-certs.yaml", "traefik is not installed"},
			"-e", `{"certificate_warn_days": 400, "addons": ["banner", "traefik"], "disable": ["traefik"], "version": "`+standin.K3sNext+`"}`)
	})

	const dropIn = "/etc/rancher/k3s/config.yaml.d/zz-fault.yaml"
	t.Run("a stale node password is named, and its remedy works", func(t *testing.T) {
		agent.Run(t, "systemctl stop k3s-agent; rm /etc/rancher/node/password")
		c.wantNodes(t, "node1 Ready; node2 Ready; node3 NotReady stale-node-password service-stopped")
		start(t, agent, "k3s-agent", "Node password rejected")
		_, remedy, _ := strings.Cut(c.wantNodes(t, "node1 Ready; node2 Ready; node3 NotReady stale-node-password").text, "run: kubectl ")
		remedy, _, _ = strings.Cut(remedy, `"`)
		standin.Kubectl(t, server, strings.Fields(remedy)...)
		agent.Eventually(t, patience, "systemctl is-active k3s-agent")
		standin.Kubectl(t, server, "wait", "node/node3", "--for=condition=Ready", "--timeout=3m")
		c.wantNodes(t, "node1 Ready; node2 Ready; node3 Ready")
	})

	agent.Run(t, "systemctl stop k3s-agent")
	standin.Kubectl(t, server, "delete", "node", "node3")
	for _, fault := range []struct{ cause, config, firewall, logged string }{
		{"blocked-port", "{}", "REJECT", "connection refused"},
		{"blocked-port", "{}", "DROP", "Starting"},
		{"wrong-token", "token: " + wrongToken, "", "not authorized"},
		{"other-ca", "token: K10" + strings.Repeat("0", 64) + "::node:" + token, "", "token CA hash does not match"},
		{"duplicate-name", "node-name: node2", "", "Node password rejected"},
	} {
		t.Run(strings.TrimSpace(fault.cause+" "+fault.firewall), func(t *testing.T) {
			agent.Write(t, dropIn, fault.config+"\n")
			defer agent.Run(t, `systemctl stop k3s-agent; rm "$1"`, dropIn)
			if fault.firewall != "" {
				block(t, agent, "6443", fault.firewall)
			}
			start(t, agent, "k3s-agent", fault.logged)
			if text := c.wantNodes(t, "node1 Ready; node2 Ready; node3 NotJoined "+fault.cause).text; strings.Contains(text, token) || strings.Contains(text, wrongToken) {
				t.Errorf("a token is in:\n%s", text)
			}
		})
	}

	t.Run("unknown is not absent", func(t *testing.T) {
		c.Write(t, "host_vars/node1.yaml", "ansible_port: 1\n")
		defer c.Write(t, "host_vars/node1.yaml", "{}\n")
		s := c.wantNodes(t, "node1 Unknown; node2 Unknown; node3 Unknown service-stopped")
		for _, field := range []string{"etcd", "cni", "addons", "snapshot", "runs"} {
			if !strings.Contains(s.text, `"`+field+`": null`) {
				t.Errorf("%s is not null in:\n%s", field, s.text)
			}
		}
	})

	t.Run("a run needs no record", func(t *testing.T) {
		standin.Kubectl(t, server, "delete", "configmap", "runner-runs", "-n", "kube-system")
		c.Site(t, "--limit", "node3").WantChanged()
		c.wantRuns(t, "[{[site.yaml] node3 map["+standin.K3s+":3]}]")
		c.wantNodes(t, "node1 Ready; node2 Ready; node3 Ready")
	})

	t.Run("the other playbooks are recorded too", func(t *testing.T) {
		lab.Full(t)
		play := func(args ...string) lab.Outcome {
			return c.Run(t, append([]string{"play", "-i", "inventory.yaml", "-e", "confirm=" + server.Address}, args...)...).WantChanged()
		}
		for _, args := range [][]string{{"rotate-certs.yaml", "--limit=node3"}, {"remove-node.yaml", "-e", "node=node3"}, {"reset.yaml", "--limit=node2"}} {
			play(args...)
			if runs := c.state(t).Runs; len(runs) == 0 || runs[0].Playbooks[0] != args[0] {
				t.Errorf("after %s the record has %v", args[0], runs)
			}
		}
		if output := play("reset.yaml").Output; strings.Contains(output, "not recorded") {
			t.Errorf("a cluster that is gone needs no record:\n%s", output)
		}
	})
}
