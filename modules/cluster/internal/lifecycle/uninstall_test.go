package lifecycle_test

import (
	"strings"
	"testing"

	"example.com/runner/runner/playtest"
)

func TestResetTakesOnlyTheDistributionsOwnData(t *testing.T) {
	h := hosts.Get(t).Hosts[0]
	const (
		manifest = `{spec: {containers: [{name: etcd, command: [etcd, --data-dir=/data, --wal-dir=/data/log],
  volumeMounts: [{name: d, mountPath: /data}]}],
  volumes: [{name: d, hostPath: {path: /srv/shared/etcd}}]}}`
		record  = "/var/lib/kubelet/runner.json"
		unpack  = "/srv/shared/data/v1.33.4-rke2r1-0123456789ab/bin"
		wal     = "/srv/shared/etcd/log/0000000000000000-0000000000000000.wal"
		anchors = "/usr/local/share/ca-certificates/"
	)
	for name, c := range map[string]struct{ distribution, file, text, ours, theirs string }{
		"RKE2 in a folder with other things": {"rke2", "/etc/rancher/rke2/config.yaml", "data-dir: /srv/shared",
			"/srv/shared/agent/client-kubelet.crt /srv/shared/agent/etc/config " + unpack + "/kubectl",
			"/srv/shared/storage/pvc-1_a_b /srv/shared/bin/tool /srv/shared/data/report /srv/shared/server/db/shop /srv/shared/agent/mine " +
				anchors + "runner-ca-gitlab.crt"},
		"etcd where the manifest says": {"kubeadm", "/etc/kubernetes/manifests/etcd.yaml", manifest,
			"/srv/shared/etcd/member/snap/db " + wal, "/var/lib/etcd/member/snap/db /srv/shared/etcd/notes /srv/shared/etcd/log/notes"},
		"etcd where the record says": {"kubeadm", record,
			`{"format": 1, "role": "server", "cluster": {"cluster_config": {"etcd": {"local": {"dataDir": "/srv/shared/etcd",
				"extraArgs": [{"name": "wal-dir", "value": "/srv/shared/etcd/log"}]}}}}}`,
			"/srv/shared/etcd/member/snap/db " + wal, "/var/lib/etcd/member/snap/db"},
		"etcd in its usual place": {"kubeadm", record, `{"format": 1, "role": "server"}`, "/var/lib/etcd/member/snap/db", "/srv/shared/etcd/member/snap/db"},
		"an external etcd": {"kubeadm", record, `{"format": 1, "role": "server", "cluster": {"cluster_config": {"etcd": {"external": {}}}}}`,
			"/var/lib/kubelet/config.yaml", "/var/lib/etcd/member/snap/db"},
		"another etcd on an agent": {"kubeadm", record, `{"format": 1, "role": "agent"}`, "/var/lib/kubelet/config.yaml", "/var/lib/etcd/member/snap/db"},
	} {
		t.Run(name, func(t *testing.T) {
			defer h.Run(t, `rm -rf /srv/shared /var/lib/etcd $1`, c.theirs)
			h.Run(t, `for file in $1 $2 $3 /usr/local/bin/$4; do mkdir -p "${file%/*}"; touch "$file"; done`,
				c.ours, c.theirs, c.file, strings.Replace(c.distribution, "kubeadm", "kubelet", 1))
			h.Write(t, c.file, c.text)
			p, _ := shipped(t, "")
			p.Run(playtest.Tasks("- {node_uninstall: {distribution: " + c.distribution + ", confirm: lab, force: true}, become: true}")).WantChanged()
			left := h.Run(t, `for file in $1 $2; do [ ! -e "$file" ] || echo "$file"; done | paste -sd' '`, c.ours, c.theirs)
			if left != c.theirs {
				t.Errorf("left: %s\nwant: %s", left, c.theirs)
			}
		})
	}
}
