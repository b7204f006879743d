package lifecycle_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

func k3s(servers int) shape {
	return shape{distribution: "k3s", release: standin.K3s, servers: servers}
}

// wantPlainSecrets looks at a new Secret as etcd has it.
func (c *cluster) wantPlainSecrets(t *testing.T) {
	t.Helper()
	c.kubectl(t, "create", "secret", "generic", "new", "--namespace=kube-public", "--from-literal=word=readable")
	if stored := c.onEtcd(t, c.servers[0], "get", "/registry/secrets/kube-public/new"); !strings.Contains(stored, "readable") {
		t.Errorf("the restore has turned encryption on: etcd has %q", stored)
	}
	c.kubectl(t, "delete", "secret", "new", "--namespace=kube-public")
}

// That cluster did not encrypt Secrets, which its archive does not say.
func TestRestoreFormat1OnK3s(t *testing.T) {
	c := k3s(1).boot(t)
	c.restoreFormat1(t)
	c.wantPlainSecrets(t)
}

func TestABlankServerGetsTheSettingsThatTheInventoryLacks(t *testing.T) {
	lab.Full(t)
	c := k3s(2).boot(t)
	for _, server := range c.servers {
		server.Write(t, "/etc/rancher/k3s/config.yaml", "disable: [traefik]\ncluster-domain: shop.internal\n")
	}
	c.step(t, "install", func(t *testing.T) {
		c.play(t, "site.yaml", "secrets_encryption=false").WantChanged()
		c.kubectl(t, "create", "secret", "generic", "before", "--from-literal=word=kept")
	})
	c.step(t, "back up", c.backUp)
	c.step(t, "restore", func(t *testing.T) {
		c.wipe(t, c.servers[0])
		c.wipe(t, c.servers[1])
		c.restore(t)
		c.wantPlainSecrets(t)
		for _, server := range c.servers {
			flags := c.kubectl(t, "get", "node", server.Name, `--output=jsonpath={.metadata.annotations.k3s\.io/node-args}`)
			if !strings.Contains(flags, `"--disable","traefik"`) || !strings.Contains(flags, `"--cluster-domain","shop.internal"`) {
				t.Errorf("%s runs with %s", server.Name, flags)
			}
		}
		c.Site(t).WantUnchanged()
	})
	c.step(t, "refuse other settings", func(t *testing.T) {
		running := c.controlPlane(t)
		c.play(t, "restore.yaml", append(c.restoreVars(), "secrets_encryption=true")...).WantFailed("secrets-encryption is false in the archive")
		c.play(t, "restore.yaml", append(c.restoreVars(), "cluster_cidr=10.50.0.0/16")...).WantFailed("cluster-cidr is 10.42.0.0/16 in the archive")
		c.wantStillRunning(t, running)
	})
}

func TestAFailedRestoreOnABlankServerIsRunAgain(t *testing.T) {
	for _, s := range []shape{k3s(1), {distribution: "rke2", release: standin.RKE2, servers: 1}} {
		t.Run(s.distribution, func(t *testing.T) {
			if s.distribution == "rke2" {
				lab.Full(t)
			}
			c := s.boot(t)
			server := c.servers[0]
			c.step(t, "install", c.install)
			c.step(t, "back up", c.backUp)
			c.step(t, "restore", func(t *testing.T) {
				c.wipe(t, server)
				server.Run(t, "touch /run/stand-in-has-no-runtime")
				c.play(t, "restore.yaml", c.restoreVars()...).WantFailed("failed to pull", "run restore.yaml again")
				server.Run(t, `rm /run/stand-in-has-no-runtime; [ -s "/var/lib/rancher/$1/server/tls/server-ca.crt" ]`, c.distribution)
				c.restore(t)
			})
		})
	}
}

func TestRestoreAfterAKeyRotation(t *testing.T) {
	lab.Full(t)
	c := k3s(2).boot(t)
	first, second := c.servers[0], c.servers[1]
	const keys = "/var/lib/rancher/k3s/server/cred/encryption-config.json"
	c.step(t, "install", c.install)
	c.step(t, "back up", c.backUp)
	old := first.Read(t, keys)
	c.step(t, "rotate", func(t *testing.T) {
		// As on an adopted server, only the unit has the flag, so the reset would not see it.
		first.Run(t, `sed -i /^secrets-encryption/d /etc/rancher/k3s/config.yaml
			printf '[Service]\nExecStart=\nExecStart=/usr/local/bin/k3s server --secrets-encryption\n' >/etc/systemd/system/k3s.service.d/flags.conf
			systemctl daemon-reload`)
		// k3s takes files that are less than three seconds apart for equally old.
		time.Sleep(3 * time.Second)
		first.Run(t, "k3s secrets-encrypt rotate-keys && systemctl restart k3s")
		second.Run(t, "systemctl restart k3s")
		if second.Read(t, keys) == old {
			t.Fatal("the second server still has the old keys")
		}
		c.changeData(t)
	})
	c.step(t, "restore", func(t *testing.T) {
		c.play(t, "restore.yaml", append(c.restoreVars(), "node_start_timeout=120")...).WantChanged()
		c.wantRestored(t)
		for _, server := range c.servers {
			if server.Read(t, keys) != old {
				t.Errorf("%s does not have the snapshot's keys", server.Name)
			}
			server.Run(t, `grep -q aescbckey- /var/lib/rancher/k3s/server/before-restore-*"$1"`, keys)
		}
	})
}

func TestRestoreToANewAddress(t *testing.T) {
	lab.Full(t)
	c := shape{distribution: "k3s", release: standin.K3s, servers: 1, agents: 1, spares: 1, cilium: true}.boot(t)
	old, agent, replacement := c.Hosts[0], c.Hosts[1], c.spares[0]
	c.step(t, "install", c.install)
	c.step(t, "back up", c.backUp)
	c.step(t, "restore", func(t *testing.T) {
		c.wipe(t, old)
		c.useHosts(t, "lab", 1, replacement, agent)
		c.play(t, "restore.yaml", append(c.restoreVars(), "node_start_timeout=120")...).WantChanged()
		c.wantRestored(t)
		if standin.HasCilium() {
			hosts := c.kubectl(t, "get", "daemonsets,deployments", "--namespace=kube-system",
				`--output=jsonpath={..env[?(@.name=="KUBERNETES_SERVICE_HOST")].value}`)
			if got := slices.Compact(strings.Fields(hosts)); !slices.Equal(got, []string{replacement.Address}) {
				t.Errorf("Cilium looks for the API at %q", got)
			}
		}
		c.Site(t).WantUnchanged()
	})
}

// node1 and node2 are staging's server and agent, and node3 is production's blank server.
func TestAnArchiveStaysWithItsCluster(t *testing.T) {
	lab.Full(t)
	c := shape{distribution: "k3s", release: standin.K3s, servers: 1, agents: 1, spares: 1}.boot(t)
	server, agent, blank := c.Hosts[0], c.Hosts[1], c.spares[0]
	c.step(t, "install", c.install)
	c.step(t, "back up", c.backUp)
	vars := []string{"archive=" + c.archive, "restore_identity=" + c.key, "confirm=production"}
	refuse := func(t *testing.T, want string, more ...string) {
		t.Helper()
		files := c.Fingerprint(t, standin.Restless...)
		c.play(t, "restore.yaml", slices.Concat(vars, more)...).WantFailed(want)
		files.WantUnchanged(t)
	}
	c.step(t, "refuse blank hosts under the same name", func(t *testing.T) {
		c.useHosts(t, "lab", 1, blank)
		refuse(t, server.Address+":22] are not in this inventory", "confirm=lab")
	})
	c.step(t, "refuse blank hosts", func(t *testing.T) {
		c.useHosts(t, "production", 1, blank)
		refuse(t, "the archive is of the cluster lab, and this inventory's cluster_name is production")
		refuse(t, "restore_from is other, but the archive is of lab", "restore_from=other")
	})
	c.step(t, "copy", func(t *testing.T) {
		running := standin.Processes(t, server, agent)
		c.play(t, "restore.yaml", append(vars, "restore_from=lab")...).WantChanged()
		c.want(t, "secret/before", "get", "secrets", "--output=name")
		if now := standin.Processes(t, server, agent); now != running {
			t.Errorf("the original went from %q to %q", running, now)
		}
	})
	c.step(t, "refuse the copy, which has the same keys", func(t *testing.T) { refuse(t, "the archive is of the cluster lab") })
	c.step(t, "refuse agents of another cluster", func(t *testing.T) {
		c.wipe(t, blank)
		c.useHosts(t, "production", 1, blank, agent)
		vars = []string{"archive=" + format1(t, "k3s"), "confirm=production"}
		refuse(t, "node2: the host holds another cluster", "restore_from=node1")
	})
}
