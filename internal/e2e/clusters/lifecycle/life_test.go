package lifecycle_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

const token = "the-token-of-the-lab"

func TestLife(t *testing.T) {
	lab.Full(t)
	for _, shape := range []shape{
		{name: "kubeadm", distribution: "kubeadm", servers: 1, agents: 1},
		{name: "k3s", distribution: "k3s", release: standin.K3s, servers: 3},
		{name: "rke2", distribution: "rke2", release: standin.RKE2, servers: 3, agents: 1, kubeVIP: true, cilium: true},
		{name: "three kubeadm servers", distribution: "kubeadm", servers: 3, kubeVIP: true},
	} {
		t.Run(shape.name, func(t *testing.T) {
			c := shape.boot(t)
			c.step(t, "install", c.install)
			c.step(t, "back up", c.backUp)
			c.step(t, "schedule", c.schedule)
			c.step(t, "refuse", c.refuse)
			c.step(t, "restore on a blank host", func(t *testing.T) { c.wipe(t, c.servers[0]); c.restore(t) })
			c.step(t, "renew", c.renew)
			c.step(t, "remove and add again", c.removeLiveNode)
			if shape.servers > 1 {
				c.step(t, "remove a dead server", c.removeDeadServer)
			}
			c.step(t, "restore in place, killed twice", c.restoreInPlace)
			if c.isKubeadm() && shape.servers == 1 {
				c.step(t, "renew what has expired", c.renewExpired)
			}
			c.step(t, "reset", c.reset)
			c.step(t, "install again", c.installAgain)
		})
	}
}

// The token is given once only, so the restore has it from the archive alone.
func (c *cluster) install(t *testing.T) {
	if c.isKubeadm() {
		c.Site(t).WantChanged()
	} else {
		c.play(t, "site.yaml", "cluster_token="+token).WantChanged()
	}
	c.kubectl(t, "create", "secret", "generic", "before", "--from-literal=word=kept")
}

func (c *cluster) backUp(t *testing.T) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	c.key = c.Write(t, "backup.key", identity.String())
	c.play(t, "backup.yaml", "--check").WantChanged("save the etcd snapshot backup")
	c.play(t, "backup.yaml", "backup_recipients="+identity.Recipient().String()).WantChanged()
	archives, _ := filepath.Glob(c.Dir + "/backups/*")
	if len(archives) != 1 || !strings.HasSuffix(archives[0], ".tar.gz.age") {
		t.Fatalf("the backups are %q", archives)
	}
	c.archive = archives[0]
	if info, err := os.Stat(c.archive); err != nil || info.Mode() != 0o600 {
		t.Fatalf("the archive is %v, %v", info, err)
	}
}

func (c *cluster) schedule(t *testing.T) {
	folder, suffix, server := "/var/lib/rancher/"+c.distribution+"/server/db/snapshots", "", c.servers[0]
	if c.isKubeadm() {
		folder, suffix = "/var/lib/etcd-snapshots", ".db"
	}
	// Each is listed with its age in hours.
	const names = `cd "$1"; ls | sed 's/\.db$//' | awk -F- -v now="$(date +%s)" '{ print $1, $2, int((now - $3) / 3600) }' | paste -sd,`
	server.Run(t, `cd "$1"; now=$(date +%s)
		touch "scheduled-node1-$((now - 71 * 3600))$2" "scheduled-node1-$((now - 73 * 3600))$2" "mine-node1-$((now - 99 * 3600))$2"
		systemctl show -p TimersCalendar runner-etcd-snapshot.timer | grep -F '00/12:00:00'
		systemctl is-active runner-etcd-snapshot.timer
		systemctl start runner-etcd-snapshot.service
		"$(ls /srv/lab/etcd-*/bin/etcdutl | head -n 1)" snapshot status "$(ls scheduled-node1-* | tail -n 1)"`, folder, suffix)
	c.play(t, "backup.yaml", "--tags=backup", "backup_dir=later").WantChanged("backup-node1-")
	if got, want := server.Run(t, names, folder), "backup node1 0,mine node1 99,scheduled node1 71,scheduled node1 0"; got != want {
		t.Errorf("the snapshots are %s, want %s", got, want)
	}
	c.play(t, "backup.yaml", "--tags=schedule").WantUnchanged()
	c.play(t, "backup.yaml", "--tags=schedule", "--limit=node1", "snapshot_schedule=false").WantChanged()
	server.Run(t, "! systemctl cat runner-etcd-snapshot.timer")
}

func (c *cluster) refuse(t *testing.T) {
	content, err := os.ReadFile(c.archive)
	if err != nil {
		t.Fatal(err)
	}
	content[len(content)-100] ^= 1
	good, key, running := "archive="+c.archive, "restore_identity="+c.key, c.controlPlane(t)
	files := c.Fingerprint(t, slices.Concat(standin.Restless, []string{"/var/lib/etcd", "/var/lib/containerd", "/var/lib/cni", "/var/lib/kubelet/pods", "/var/lib/kubelet/*_state", "/tmp"})...)
	c.play(t, "restore.yaml", "archive="+c.Write(t, "damaged", string(content)), key, confirm).WantFailed("the archive is damaged")
	c.play(t, "restore.yaml", good, confirm).WantFailed("the archive is encrypted")
	c.play(t, "restore.yaml", good, key).WantFailed("every change to the cluster since the backup", "-e confirm=lab")
	c.play(t, "restore.yaml", good, key, "--check").WantOK("every change to the cluster since the backup", "stop the server")
	c.answer(t, "staging", 2, "restore.yaml", good, key)
	c.answer(t, "", 2, "remove-node.yaml", "node=node2")
	c.play(t, "remove-node.yaml", "node=node2").WantFailed("the Node node2", "-e confirm=lab")
	c.play(t, "remove-node.yaml", "node=node2", "--check").WantOK("the Node node2", "uninstall "+c.distribution)
	c.play(t, "remove-node.yaml", "node=nod2", confirm).WantFailed("neither the inventory nor the cluster has a node nod2")
	c.play(t, "remove-node.yaml", "node=node2", "--limit=node2", confirm).WantFailed("leave --limit out")
	c.play(t, "backup.yaml", "--limit=node1").WantFailed("leave --limit out")
	if len(c.servers) == 1 {
		c.play(t, "remove-node.yaml", "node=node1", confirm).WantFailed("would have no server")
	} else {
		c.play(t, "reset.yaml", "--limit=node2", confirm).WantFailed("counts this server as a member")
		c.play(t, "restore.yaml", good, key, "--limit=node1", confirm).WantFailed("leave no server out")
	}
	files.WantUnchanged(t)
	c.wantStillRunning(t, running)
	c.kubectl(t, "create", "secret", "generic", "after")
}

// wipe leaves a host as a rebuilt one is.
func (c *cluster) wipe(t *testing.T, h *lab.Host) {
	if !c.isKubeadm() {
		standin.Wipe(t, h)
		return
	}
	h.Run(t, `systemctl disable --now --quiet kubelet pod-routes; systemctl kill --signal=KILL kubepods.slice; systemctl disable --quiet containerd`)
	h.Reboot(t)
	h.Run(t, `cd /etc/systemd/system; rm -rf kubelet.* containerd.* pod-routes.* /etc/kubernetes /etc/containerd /etc/cni /opt/cni /usr/local/bin/* /usr/local/sbin/* \
		/var/lib/etcd* /var/lib/kubelet /var/lib/containerd /var/lib/runner; systemctl daemon-reload`)
}

func (c *cluster) restoreVars() []string {
	return []string{"archive=" + c.archive, "restore_identity=" + c.key, confirm}
}

func (c *cluster) restore(t *testing.T) {
	c.play(t, "restore.yaml", c.restoreVars()...).WantChanged()
	c.wantRestored(t)
}

func (c *cluster) restoreInPlace(t *testing.T) {
	c.kubectl(t, "delete", "secret", "before", "--ignore-not-found")
	// The stand-in runs an etcd of its own while it loads a snapshot.
	data, loading := "/var/lib/rancher/"+c.distribution+"/server/db/etcd/member", "pgrep -f '127.0.0.1:[2]399'"
	if c.isKubeadm() {
		data, loading = "/var/lib/etcd/member", "[ -e /var/lib/etcd/member ] && [ -e /var/lib/kubelet/config.yaml ] && ! flock -n /run/runner-kubeadm.lock true"
	}
	c.killRestore(t, "[ ! -e "+data+" ]")
	for _, server := range c.servers { // the dead run keeps its lock while it is still stopping a server
		server.Eventually(t, patience, `for pid in $(cut -d' ' -f4 /run/lock/runner-lock.*); do [ ! -d "/proc/$pid" ]; done`)
	}
	c.play(t, "site.yaml").WantFailed("a restore is unfinished on node1")
	c.killRestore(t, loading)
	c.restore(t)
	for _, server := range c.servers {
		server.Run(t, `find /var/lib -path '*before-restore-*/member/snap/db' -size +0 | grep .`)
	}
}

func (c *cluster) renew(t *testing.T) {
	expiries := func() (seconds []string) {
		const expiry = ` | openssl x509 -noout -enddate | cut -d= -f2 | date -f - +%s`
		for _, server := range c.servers {
			seconds = append(seconds, server.Run(t, `openssl s_client -connect 127.0.0.1:6443 </dev/null 2>/dev/null`+expiry))
		}
		saved := c.kubectl(t, "config", "view", "--raw", "--output=jsonpath={.users[0].user.client-certificate-data}")
		return append(seconds, c.servers[0].Run(t, `echo "$1" | base64 -d`+expiry, saved))
	}
	before, running := expiries(), c.controlPlane(t)
	c.play(t, "rotate-certs.yaml", "renew_within_days=30").WantUnchanged("expires on")
	outcome := c.play(t, "rotate-certs.yaml").WantChanged()
	if strings.Contains(outcome.Output, "not renewed") {
		t.Errorf("some certificates stayed:\n%s", outcome.Output)
	}
	for i, after := range expiries() {
		if after <= before[i] {
			t.Errorf("certificate %d expired at %s, and now does at %s", i, before[i], after)
		}
	}
	if now := c.controlPlane(t); slices.ContainsFunc(now, func(process string) bool { return slices.Contains(running, process) }) {
		t.Errorf("not all of the control plane restarted: from %q to %q", running, now)
	}
}

// renewExpired backdates the certificates with which etcd and the API are served and asked.
func (c *cluster) renewExpired(t *testing.T) {
	server := c.servers[0]
	server.Run(t, `cd /etc/kubernetes/pki
		expire() { openssl x509 -x509toreq -copy_extensions copy -key "$2" | openssl x509 -req -copy_extensions copy -CA "$1.crt" -CAkey "$1.key" -days -1; }
		for name in apiserver apiserver-kubelet-client; do expire ca $name.key <$name.crt >expired; mv expired $name.crt; done
		for name in etcd/server etcd/healthcheck-client apiserver-etcd-client; do expire etcd/ca $name.key <$name.crt >expired; mv expired $name.crt; done
		field() { sed -n "s/.*client-$1-data: //p" ../admin.conf | base64 -d; }
		field key >admin.key
		data=$(field certificate | expire ca admin.key | base64 -w0)
		rm admin.key
		sed -i "s|\(client-certificate-data: \).*|\1$data|" ../admin.conf`)
	server.Eventually(t, patience, `curl -sS --cacert /etc/kubernetes/pki/ca.crt "https://$1:6443/livez" 2>&1 | grep 'certificate has expired'`, server.Address)
	c.play(t, "rotate-certs.yaml", "renew_within_days=30", "--allow-quorum-loss").WantChanged()
	c.wantWorking(t)
}

func (c *cluster) wantBlank(t *testing.T, h *lab.Host) {
	t.Helper()
	if left := h.Try(t, `set +e; pgrep -l 'k3s|rke2|kube|etcd|shim|pause|coredns'; iptables-save | grep 'KUBE\|runner'; ip -o link | grep 'cni0\|veth[0-9a-f]'
		ls -d /var/lib/rancher/*/* /etc/rancher/*/*.yaml /etc/kubernetes /var/lib/kubelet /var/lib/etcd/*; ctr --namespace k8s.io containers list --quiet`).Stdout; left != "" {
		t.Errorf("%s still has:\n%s", h.Name, left)
	}
}

// The founder goes, so that it comes back as one that joined. On kubeadm it stays, since the lab's kube-vip does not move.
func (c *cluster) removeLiveNode(t *testing.T) {
	leaver := c.Hosts[0]
	if c.isKubeadm() {
		leaver = c.Hosts[1]
	}
	c.play(t, "remove-node.yaml", "node="+leaver.Name, confirm).WantChanged("drain node " + leaver.Name)
	c.wantNodes(t, without(c.Hosts, leaver)...)
	c.wantMembers(t, without(c.servers, leaver)...)
	c.wantBlank(t, leaver)
	c.want(t, "", "get", "secret", "--namespace=kube-system", "--ignore-not-found", leaver.Name+".node-password."+c.distribution)
	c.play(t, "site.yaml").WantChanged("expires on")
	c.wantMembers(t, c.servers...)
	c.wantWorking(t)
}

func (c *cluster) removeDeadServer(t *testing.T) {
	c.wipe(t, c.Hosts[2])
	c.Write(t, "host_vars/node3.yaml", "ansible_port: 1")
	c.play(t, "remove-node.yaml", "node=node2", confirm).WantFailed("etcd would lose its quorum")
	c.play(t, "remove-node.yaml", "node=node3", confirm).WantChanged("is not uninstalled")
	c.wantNodes(t, without(c.Hosts, c.Hosts[2])...)
	c.wantMembers(t, c.Hosts[:2]...)
	c.Write(t, "host_vars/node3.yaml", "{}")
	c.play(t, "site.yaml").WantChanged()
	c.wantMembers(t, c.servers...)
}

func (c *cluster) reset(t *testing.T) {
	c.answer(t, "lab", 0, "reset.yaml")
	for _, h := range c.Hosts {
		c.wantBlank(t, h)
	}
	c.play(t, "reset.yaml", confirm).WantUnchanged()
}

func (c *cluster) installAgain(t *testing.T) {
	c.play(t, "site.yaml").WantChanged()
	c.want(t, "", "get", "secrets", "--output=name")
	c.wantWorking(t)
	c.play(t, "restore.yaml", c.restoreVars()...).WantFailed("holds another cluster")
}
