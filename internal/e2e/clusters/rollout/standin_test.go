package rollout

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

const budget = `apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: keep-one}
spec: {minAvailable: 1, selector: {matchLabels: {witness: node3}}}
`

func TestK3sRollouts(t *testing.T) {
	lab.Full(t)
	source := releases(t, standin.K3s, standin.K3sNext)
	c := newCluster(t, 1, 2, olderVars(source, standin.K3s))
	c.play(t, "upgrade.yaml").WantFailed("has not joined the cluster")
	c.Site(t).WantChanged()
	c.addWitnesses(t)

	t.Run("nothing is written when there is nothing to do, or too much", func(t *testing.T) {
		files := c.Fingerprint(t, standin.Restless...)
		c.play(t, "upgrade.yaml").WantUnchanged()
		route := "1. Kubernetes 1.34.x; 2. Kubernetes 1.35.2+k3s1"
		if standin.HasCilium() {
			route = "1. Kubernetes 1.34.x; 2. Cilium 1.20.x; 3. Kubernetes 1.35.2+k3s1"
		}
		c.play(t, "upgrade.yaml", "-e", "version=v1.35.2+k3s1").WantFailed("skips a minor version", route)
		c.play(t, "upgrade.yaml", "-e", "version="+standin.K3sNext, "-e", "upgrade_strategy=controller").WantFailed("has no system-upgrade-controller")
		c.play(t, "upgrade.yaml", "-e", "drain_when=sometimes").WantFailed("drain_when", "is not one of needed, always, never")
		c.Site(t, "-e", "version="+standin.K3sNext, "--tags", "preflight").WantUnchanged()
		files.WantUnchanged(t)
		wantEqual(t, "the snapshots", c.snapshots(t), "")
	})

	t.Run("new configuration is a restart, with a drain only on request", func(t *testing.T) {
		c.Write(t, "group_vars/agents.yaml", "agent_config: {debug: true}")
		c.Write(t, "host_vars/node3.yaml", "drain_when: always")
		c.wantAsPlanned(t, []string{"node2: restart k3s-agent", "node3: drain", "node3: restart k3s-agent"}, "site.yaml")
		wantEqual(t, "the snapshots", c.snapshots(t), "")
	})

	c.setVars(t, olderVars(source, standin.K3sNext))
	step(t, "a lone server is not drained", func(t *testing.T) {
		c.wantAsPlanned(t, []string{"node1: restart k3s"}, "upgrade.yaml", "--limit", "servers")
	})

	c.apply(t, budget)
	c.kubectl(t, "wait", "pdb/keep-one", "--for=jsonpath={.status.currentHealthy}=1")
	t.Run("a killed drain keeps its cordon, and a second run keeps off it meanwhile", func(t *testing.T) {
		t.Log(c.Run(t, "plan", "upgrade.yaml", "-i", "inventory.yaml").WantOK("is held by the budget keep-one", "node3: drain, restart k3s-agent").Output)
		run := c.start(t, "upgrade.yaml", "--limit", "node3")
		defer run.kill()
		run.await(t, "The disruption budget keep-one")
		c.play(t, "upgrade.yaml", "--limit", "node3", "-e", "hold_running=true").WantFailed("node3 is locked")
		run.kill()
		if got := strings.Split(c.nodes(t), "\n")[2]; !strings.HasPrefix(got, "node3 "+standin.K3s+" True true format=1 run=") {
			t.Errorf("want node3 with our cordon, got %s", got)
		}
	})

	t.Run("the cordoned node goes first, and its blocked drain stops the rollout", func(t *testing.T) {
		processes := standin.Processes(t, c.Hosts...)
		t.Log(c.play(t, "upgrade.yaml", "-e", "drain_timeout=10").WantFailed("pod default/witness-node3-", "The disruption budget keep-one", "plays not started: Servers, Agents").Output)
		wantEqual(t, "the services", standin.Processes(t, c.Hosts...), processes)
	})

	t.Run("the rest of a failed batch is finished, and an operator's cordon stays", func(t *testing.T) {
		// With its turn given up, node3 shares a batch with node2.
		c.kubectl(t, "annotate", "node", "node3", "runner/turn-", "runner/cordoned-by-")
		c.kubectl(t, "uncordon", "node3")
		c.kubectl(t, "cordon", "node2")
		defer c.kubectl(t, "uncordon", "node2")
		// Its witness can run nowhere else, which the gate says.
		c.Site(t, "-e", "drain_timeout=30", "-e", "serial=2", "-e", "rollout_gate_timeout=3").WantFailed("keep-one", "witness-node2 has 0 of the 1", "keeps a cordon")
		wantEqual(t, "node2", strings.Split(c.nodes(t), "\n")[1], "node2 "+standin.K3sNext+" True true")
	})

	c.kubectl(t, "delete", "pdb/keep-one")
	c.setVars(t, standin.Vars(source, standin.K3sNext))
	step(t, "site.yaml finishes the upgrade, and drains no node that is at the target", func(t *testing.T) {
		c.wantAsPlanned(t, []string{"node3: drain", "node3: restart k3s-agent"}, "site.yaml")
		c.wantInService(t, standin.K3sNext)
		wantEqual(t, "the snapshots", c.snapshots(t), "before-v"+lab.NewerKubernetes+"-k3s1-node1")
	})

	step(t, "an agent goes back, and forth again", func(t *testing.T) {
		c.wantAsPlanned(t, []string{"node2: drain", "node2: restart k3s-agent"}, "rollback.yaml", "--limit", "node2")
		wantEqual(t, "node2", strings.Split(c.nodes(t), "\n")[1], "node2 "+standin.K3s+" True")
		c.play(t, "upgrade.yaml").WantChanged()
	})

	t.Run("reboot.yaml takes the hosts that ask for it, and does not drain a lone server", func(t *testing.T) {
		flags := []string{"-e", "reboot_if_exists=/run/reboot-required"}
		for _, h := range c.Hosts[:2] {
			h.Run(t, "touch /run/reboot-required")
		}
		c.wantRebooted(t, c.Hosts[:2], []string{"node2"}, flags...)
		c.wantInService(t, standin.K3sNext)
		c.play(t, "reboot.yaml", flags...).WantUnchanged()
	})
}

func TestRKE2Rollouts(t *testing.T) {
	lab.Full(t)
	source := releases(t, standin.RKE2, standin.RKE2Next)
	c := newCluster(t, 1, 1, olderVars(source, standin.RKE2))
	c.Site(t).WantChanged()
	c.addWitnesses(t)
	c.setVars(t, standin.Vars(source, standin.RKE2Next))

	// The controller's pod is simulated, so nothing acts on the Plans.
	t.Run("the controller strategy writes Plans, and needs no login on the agents", func(t *testing.T) {
		data := os.Getenv("RUNNER_UPSTREAM_DATA")
		if data == "" {
			t.Skip("RUNNER_UPSTREAM_DATA does not name a folder with upstream's CRD")
		}
		dir := filepath.Join(data, "system-upgrade-controller", "v0.20.1")
		c.kubectl(t, "apply", "-f", filepath.Join(dir, "upgrade.cattle.io_plans.yaml"))
		c.kubectl(t, "apply", "-n", "system-upgrade", "-f", filepath.Join(dir, "system-upgrade-controller.yaml"))
		defer c.kubectl(t, "delete", "-n", "system-upgrade", "deployments,plans", "--all")
		c.Write(t, "host_vars/node2.yaml", "ansible_user: nobody")
		defer c.Write(t, "host_vars/node2.yaml", "{}")
		processes := standin.Processes(t, c.Hosts...)
		c.play(t, "upgrade.yaml", "-e", "upgrade_strategy=controller", "-e", "upgrade_controller_wait=0", "-e", "serial=3").WantChanged()
		wantEqual(t, "the Plans", c.kubectl(t, "get", "-n", "system-upgrade", "plans", "-o", `jsonpath={range .items[*]}{.metadata.name} {.spec.version} {.spec.concurrency};{end}`),
			"runner-agents "+standin.RKE2Next+" 3;runner-servers "+standin.RKE2Next+" 1;")
		wantEqual(t, "the services", standin.Processes(t, c.Hosts...), processes)
		if standin.HasCilium() {
			c.wantCilium(t, olderCilium)
		}
	})

	c.wantAsPlanned(t, []string{"node1: restart rke2-server", "node2: drain", "node2: restart rke2-agent"}, "upgrade.yaml")
	c.wantInService(t, standin.RKE2Next)
	if standin.HasCilium() {
		c.wantCilium(t, standin.Cilium)
	}
	wantEqual(t, "the snapshots", c.snapshots(t), "before-v"+lab.NewerKubernetes+"-rke2r1-node1")
	c.play(t, "upgrade.yaml").WantUnchanged()
}

func (c *cluster) wantCilium(t *testing.T, version string) {
	t.Helper()
	if image := c.kubectl(t, "-n", "kube-system", "get", "daemonset/cilium", "-o", "jsonpath={..containers[0].image}"); !strings.Contains(image, ":v"+version) {
		t.Errorf("want Cilium %s, got %s", version, image)
	}
}
