package rollout

import (
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
)

// node4 is the worker that is dead at first. Its taint keeps the traffic's pods off it.
func TestAMaintenanceNight(t *testing.T) {
	lab.Full(t)
	const older, newer = "v" + lab.OlderKubernetes, "v" + lab.NewerKubernetes
	c := newCluster(t, 1, 3, lab.KubeadmVars(t, lab.OlderKubernetes))
	last := c.Hosts[3]
	c.Site(t).WantChanged()
	c.kubectl(t, "taint", "node", "node4", "kept=yes:NoSchedule")
	c.kubectl(t, "label", "node", "node4", "kept=yes")
	const identity = "jsonpath={.metadata.uid} {.metadata.labels.kept} {.spec.taints[?(@.key=='kept')].value}"
	identityBefore := c.kubectl(t, "get", "node", "node4", "-o", identity)
	last.Run(t, "systemctl stop kubelet")
	c.Write(t, "host_vars/node4.yaml", "ansible_port: 9")
	c.apply(t, web)
	c.kubectl(t, "wait", "deployment/web", "--for=jsonpath={.status.availableReplicas}=2", "--timeout=5m")
	c.setVars(t, lab.KubeadmVars(t, lab.NewerKubernetes))
	c.Write(t, "hooks/after_uncordon.yaml", "- command: test ! -e /run/unhealthy\n  changed_when: false")
	c.Hosts[1].Run(t, "touch /run/unhealthy")
	// versions has an o or an n for each node, as it must be after the run.
	upgrade := func(t *testing.T, versions string, flags ...string) lab.Outcome {
		t.Helper()
		outcome := c.play(t, "upgrade.yaml", flags...)
		t.Log(outcome.Output)
		if got := c.kubectl(t, "get", "nodes", "-o", "jsonpath={..kubeletVersion}"); got != strings.NewReplacer("o", older, "n", newer).Replace(versions) {
			t.Fatalf("want the versions %s, got %s", versions, got)
		}
		return outcome
	}

	c.wantNoLoss(t, func() {
		step(t, "a dead worker is named, and no other host", func(t *testing.T) {
			if output := upgrade(t, "o o o o").WantExit(4, "rollout_skip_down").Output; strings.Count(output, "unreachable=0 failed=0") < 3 {
				t.Error("a healthy host is blamed")
			}
			c.kubectl(t, "wait", "node/node4", "--for=condition=Ready=Unknown", "--timeout=5m")
		})
		c.Write(t, "group_vars/all/night.yaml", "{rollout_skip_down: true, rollout_approve: first}")
		step(t, "the run pauses after the server", func(t *testing.T) {
			upgrade(t, "n o o o").WantExit(3, "no terminal: node2, node3", "kube-proxy is not waited for", "to continue:")
			c.Run(t, "status", "-i", "inventory.yaml").WantFailed("held back by node4")
		})
		step(t, "a hook stops it twice", func(t *testing.T) {
			upgrade(t, "n n o o").WantExit(2, "/run/unhealthy", "agent 1 of 2: node2")
			upgrade(t, "n n o o").WantExit(2, "/run/unhealthy")
			c.Hosts[1].Run(t, "rm /run/unhealthy")
		})
		step(t, "a closed window lets only the unfinished turn end", func(t *testing.T) {
			upgrade(t, "n n o o", "-e", "rollout_window=1ms").WantExit(3, "the window closed", ": node3")
		})
		step(t, "the upgrade ends whole", func(t *testing.T) {
			upgrade(t, "n n n o").WantExit(3, "its Node is not Ready: node4", "--limit node4")
			c.Write(t, "host_vars/node4.yaml", "{}")
			last.Run(t, "systemctl start kubelet")
			c.kubectl(t, "wait", "node/node4", "--for=condition=Ready", "--timeout=5m")
			upgrade(t, "n n n n", "--limit", "node4").WantChanged()
			c.wantInService(t, newer)
		})
		step(t, "a worker goes back", func(t *testing.T) {
			c.play(t, "rollback.yaml", "--limit", "node1").WantFailed("before-" + newer)
			t.Log(c.play(t, "rollback.yaml", "--limit", "node4").WantChanged().Output)
			wantEqual(t, "node4", strings.Split(c.nodes(t), "\n")[3], "node4 "+older+" True")
			c.play(t, "rollback.yaml", "--limit", "node4").WantUnchanged()
		})
		step(t, "its next upgrade is killed at every step", func(t *testing.T) {
			killedAt := c.killAtEveryStep(t, "upgrade.yaml", "--limit", "node4")
			if t.Logf("killed at %q", killedAt); len(killedAt) < 6 {
				t.Error("too few steps were reached")
			}
			wantEqual(t, "what node4 is", c.kubectl(t, "get", "node", "node4", "-o", identity+"{.metadata.annotations.runner/turn}"), identityBefore)
			c.wantKubeadmUpgraded(t, newer)
		})
		step(t, "a newer package is installed where there is one", func(t *testing.T) {
			for _, h := range c.Hosts {
				h.Offer(t, "asks-first=1")
			}
			last.Run(t, "dpkg -i /srv/offered/*.deb")
			last.Offer(t, "asks-first=2")
			output := c.play(t, "patch.yaml").WantChanged("agent 1 of 1: node4").Output
			t.Log(output)
			wantEqual(t, "the package", last.Eventually(t, patience, "[ ! -e /run/reboot-required ] && dpkg-query -W -f '${Version}' asks-first"), "2")
			c.wantInService(t, newer)
			c.play(t, "patch.yaml").WantUnchanged()
		})
	})
}
