package lifecycle_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"example.com/runner/internal/testing/lab"
)

const etcdElsewhere = "kubeadm_cluster_config: {etcd: {local: {dataDir: /srv/etcd}}}\n"

// The image is etcd 3.5's, which has etcdctl and no etcdutl.
func TestRestoreOnKubeadmWithEtcdInAnotherFolder(t *testing.T) {
	c := shape{distribution: "kubeadm", servers: 1, vars: etcdElsewhere}.boot(t)
	server := c.servers[0]
	c.step(t, "install", c.install)
	c.step(t, "back up", c.backUp)
	c.step(t, "restore", func(t *testing.T) {
		c.changeData(t)
		running := c.controlPlane(t)
		c.play(t, "restore.yaml", append(c.restoreVars(), "service_cidr=10.97.0.0/16")...).WantFailed("the archive's cluster was set up with 10.96.0.0/16")
		c.wantStillRunning(t, running)
		c.restore(t)
		server.Run(t, `[ ! -e /var/lib/etcd/member ] && [ -s /srv/etcd/member/snap/db ] && [ -s /var/lib/etcd-before-restore-*/srv/etcd/member/snap/db ]`)
		server.Run(t, `image=$(ctr -n k8s.io images list -q | grep /etcd:); ctr -n k8s.io run --rm "$image" probe etcdutl 2>&1 | grep 'not found'`)
	})
}

// The image is etcd 3.6's, which has no program that restores, and no host reaches the internet.
func TestRestoreOnKubeadmWithoutAToolInTheImage(t *testing.T) {
	lab.Full(t)
	const keys = `apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources: [{resources: [secrets], providers: [{secretbox: {keys: [{name: lab, secret: MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=}]}}]}]
`
	c := shape{distribution: "kubeadm", kubernetes: lab.NewerKubernetes, servers: 1, vars: `etcd_args: {wal-dir: /srv/etcd/wal}
kubeadm_cluster_config:
  etcd: {local: {dataDir: /srv/etcd}}
  apiServer: {extraArgs: [{name: encryption-provider-config, value: /etc/kubernetes/pki/keys.yaml}]}
`}.boot(t)
	server := c.servers[0]
	server.Write(t, "/etc/kubernetes/pki/keys.yaml", keys)
	c.step(t, "install", c.install)
	c.step(t, "a backup says that the tool is missing", func(t *testing.T) {
		source, without := regexp.MustCompile(`artifact_source: (.*)`).FindStringSubmatch(c.vars)[1], c.TempDir(t)
		if output, err := exec.Command("sh", "-c", `cp -rs "$0"/* "$1" && rm -r "$1/etcd"`, source, without).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		c.play(t, "backup.yaml", "artifact_source="+without, "backup_dir=unproven").WantFailed("is saved, but", "no tool can restore", "etcd-v3.6.")
		saved, _ := filepath.Glob(c.Dir + "/unproven/*.tar.gz")
		if len(saved) != 1 {
			t.Fatalf("the backups are %q", saved)
		}
		running := c.controlPlane(t)
		c.play(t, "restore.yaml", "archive="+saved[0], confirm, "artifact_source="+without).WantFailed("no tool can restore")
		c.wantStillRunning(t, running)
	})
	c.step(t, "back up", c.backUp)
	c.step(t, "restore in place", func(t *testing.T) { c.changeData(t); c.restore(t) })
	c.step(t, "restore on a blank host", func(t *testing.T) {
		c.wipe(t, server)
		server.Run(t, "rm -r /srv/etcd")
		c.restore(t)
		server.Run(t, `[ ! -e /srv/etcd/member/wal ] && ls /srv/etcd/wal/*.wal`)
	})
	c.step(t, "an image with etcdutl needs no download", func(t *testing.T) {
		server.Run(t, `image=$(ctr -n k8s.io images list -q | grep /etcd:); cd "$(mktemp -d)"
			mkdir -p root/bin && cp /srv/lab/etcd-3.6.*/bin/etcd* root/bin && tar -C root -cf layer.tar .
			printf '{"architecture": "amd64", "os": "linux", "config": {"Env": ["PATH=/bin"]}, "rootfs": {"type": "layers", "diff_ids": ["sha256:%s"]}}' \
				"$(sha256sum <layer.tar | cut -d' ' -f1)" >config.json
			printf '[{"Config": "config.json", "RepoTags": ["%s"], "Layers": ["layer.tar"]}]' "$image" >manifest.json
			tar -c manifest.json config.json layer.tar | ctr -n k8s.io images import -`)
		c.play(t, "backup.yaml", "artifact_source="+c.TempDir(t), "backup_dir=third").WantChanged()
	})
}

func TestRestoreFormat1OnKubeadm(t *testing.T) {
	lab.Full(t)
	c := shape{distribution: "kubeadm", servers: 1, vars: etcdElsewhere + "api_endpoint: api.lab.invalid\n"}.boot(t)
	c.servers[0].Run(t, `echo "$1 api.lab.invalid" >>/etc/hosts`, c.servers[0].Address)
	c.kubectlArgs = []string{"--server=https://" + c.servers[0].Address + ":6443"}
	c.restoreFormat1(t)
}
