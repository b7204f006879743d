package kubeadm

import (
	"fmt"
	"strings"
	"testing"

	"example.com/runner/modules/cluster/internal/cluster"
)

func TestTheDataDirIsFollowedThroughTheMounts(t *testing.T) {
	const volumes = `[{name: data, hostPath: {path: /mnt/disk/}}, {name: other, hostPath: {path: /srv}}, {name: memory, emptyDir: {}}]`
	for _, c := range []struct{ container, host, inside, refusal string }{
		{`command: [etcd, --data-dir=/mnt/disk], volumeMounts: [{name: data, mountPath: /mnt/disk}]`, "/mnt/disk", "/mnt/disk", ""},
		{`command: [etcd, --data-dir, /var/lib/etcd/], volumeMounts: [{name: data, mountPath: /var/lib/etcd/}]`, "/mnt/disk", "/var/lib/etcd", ""},
		{`command: [etcd, --data-dir=/a], args: [--data-dir=/d/x], volumeMounts: [{name: data, mountPath: /d, subPath: s}]`, "/mnt/disk/s/x", "/d/x", ""},
		{`env: [{name: ETCD_DATA_DIR, value: /d}], volumeMounts: [{name: data, mountPath: /d}, {name: other, mountPath: /}]`, "/mnt/disk", "/d", ""},
		{`command: [etcd, --data-dir=/data], volumeMounts: [{name: other, mountPath: /}, {name: data, mountPath: /d}]`, "/srv/data", "/data", ""},
		{`command: [etcd, --data-dir=/d], volumeMounts: [{name: other, mountPath: /}, {name: memory, mountPath: /d}]`, "", "", "no folder of the host"},
		{`command: [etcd, --data-dir=/d]`, "", "", "no folder of the host"},
		{`command: [etcd]`, "", "", "no plain absolute path"},
		{`command: [etcd, "--data-dir=/d/$(NAME)"], volumeMounts: [{name: data, mountPath: /d}]`, "", "", "no plain absolute path"},
		{`command: [etcd, --data-dir=/d, --config-file=/d/c], volumeMounts: [{name: data, mountPath: /d}]`, "", "", "a file of its own"},
	} {
		got, err := parseEtcdManifest(fmt.Sprintf("spec: {containers: [{name: sidecar}, {name: etcd, %s}], volumes: %s}", c.container, volumes))
		if got != (cluster.Etcd{DataDir: c.host, ContainerDataDir: c.inside}) || (err != nil) != (c.refusal != "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s: got %+v, %v", c.container, got, err)
		}
	}
}
