package lifecycle_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/modules/cluster/internal/backup"
	"example.com/runner/runner/playtest"
)

// The host has only the files of a kubeadm server. Whole clusters are in internal/e2e/clusters/lifecycle.
func TestABackupHasAllThatItsSnapshotNeeds(t *testing.T) {
	h := hosts.Get(t).Hosts[0]
	h.Run(t, `mkdir -p /etc/kubernetes/manifests /etc/kubernetes/pki/etcd /var/lib/kubelet; cd /etc/kubernetes
		printf '#!/bin/sh\necho Kubernetes v1.33.4\n' >/usr/local/bin/kubelet; chmod 755 /usr/local/bin/kubelet
		echo '    image: lab.invalid/etcd:1' >manifests/etcd.yaml
		echo '    - --encryption-provider-config=/etc/kubernetes/keys.yaml' >manifests/kube-apiserver.yaml
		for key in ca.crt ca.key sa.key sa.pub front-proxy-ca.crt front-proxy-ca.key etcd/ca.crt etcd/ca.key; do echo "$key" >"pki/$key"; done
		echo '{"format": 1, "cluster": {"api_endpoint": "192.0.2.11:6443"}}' >/var/lib/kubelet/runner.json
		printf data >whole; printf data | openssl sha256 -binary >>whole; head -c 35 whole >cut; python3 -m zipfile -c whole.zip whole`)
	defer h.Run(t, "rm -r /etc/kubernetes /var/lib/kubelet /usr/local/bin/kubelet")
	p, _ := shipped(t, "")
	task := func(text string) playtest.Outcome { return p.Run(playtest.Tasks("- {become: true, " + text + "}")) }

	task("cluster_backup: {snapshot: /etc/kubernetes/whole}").WantFailed("/etc/kubernetes/keys.yaml is missing")
	h.Write(t, "/etc/kubernetes/keys.yaml", "the keys")
	task("cluster_backup: {snapshot: /etc/kubernetes/cut}").WantFailed("etcd's checksum")
	// The host has no containerd, so nothing could restore the snapshot.
	dir := t.TempDir()
	task("cluster_backup: {snapshot: /etc/kubernetes/whole.zip, dir: "+dir+"}").WantFailed("is saved, but", "no tool can restore")
	saved, _ := filepath.Glob(dir + "/*")
	if len(saved) != 1 {
		t.Fatalf("the backups are %q", saved)
	}
	path := saved[0]
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	scratch, err := os.Create(t.TempDir() + "/snapshot")
	if err != nil {
		t.Fatal(err)
	}
	defer scratch.Close()
	archive, err := backup.Read(file, nil, scratch)
	if err != nil {
		t.Fatal(err)
	}
	snapshot, err := io.ReadAll(archive.OpenSnapshot())
	if err != nil || !strings.HasPrefix(string(snapshot), "data") || archive.Files["encryption-config.yaml"] != "the keys" || archive.EtcdImage != "lab.invalid/etcd:1" {
		t.Errorf("the archive is %+v with the snapshot %q, %v", archive, snapshot, err)
	}

	if id := archive.Cluster; id.Name != "lab" || len(id.Servers) != 1 || id.Servers[0] != h.Address+":22" {
		t.Errorf("the archive is of %+v", id)
	}

	restore := func(args string) playtest.Outcome {
		return task("cluster_restore: {archive: " + path + ", confirm: lab, " + args + "}")
	}
	restore("distribution: k3s, step: set_aside").WantFailed("the archive is of a kubeadm cluster")
	restore("distribution: kubeadm, step: reconnect").WantFailed("is not for this host")
	restore("distribution: kubeadm, step: set_aside}, vars: {cluster_name: production").WantFailed("the archive is of the cluster lab")
	restore("distribution: kubeadm, step: set_aside").WantFailed("has its API at 192.0.2.11")
	restore("distribution: kubeadm, step: set_aside}, vars: {version: v1.34.3").WantFailed("the host has v1.33.4")
	h.Run(t, `sed -i s/33/34/ /usr/local/bin/kubelet`)
	restore("distribution: kubeadm, step: set_aside").WantFailed("v1.34.4 cannot run a backup of v1.33.4")
	h.Run(t, `[ -e /etc/kubernetes/pki/ca.key ]`)
}
