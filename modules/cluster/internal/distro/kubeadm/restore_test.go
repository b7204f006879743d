package kubeadm

import (
	"testing"

	"example.com/runner/modules/cluster/internal/controlplane"
)

func TestARecordSaysWhereEtcdWillRun(t *testing.T) {
	for _, c := range []struct {
		local string
		flags controlplane.Flags
		// A zero want is a refusal.
		want etcdFolders
	}{
		{`{}`, nil, etcdFolders{Data: "/var/lib/etcd"}},
		{`{"dataDir": "/mnt/etcd/"}`, nil, etcdFolders{Data: "/mnt/etcd"}},
		{`{"dataDir": "/mnt", "extraArgs": [{"name": "data-dir", "value": "/mnt/a"}]}`, nil, etcdFolders{Data: "/mnt/a"}},
		{`{"extraArgs": [{"name": "wal-dir", "value": "/var/lib/etcd/log"}]}`, nil, etcdFolders{"/var/lib/etcd", "/var/lib/etcd/log"}},
		{`{}`, controlplane.Flags{{Name: "wal-dir", Value: "/var/lib/etcd/log"}}, etcdFolders{"/var/lib/etcd", "/var/lib/etcd/log"}},
		{`{}`, controlplane.Flags{{Name: "wal-dir", Value: "/var/lib/etcd/member/wal"}}, etcdFolders{Data: "/var/lib/etcd"}},
		{`{"dataDir": "etcd"}`, nil, etcdFolders{}},
	} {
		r, err := parseRecord(`{"format": 1, "cluster": {"cluster_config": {"etcd": {"local": ` + c.local + `}}}}`)
		if err != nil {
			t.Fatal(err)
		}
		got := r.Cluster.etcdFolders(c.flags)
		if err := got.check(); (err != nil) != (c.want == etcdFolders{}) || err == nil && got != c.want {
			t.Errorf("%s with %v gives %+v, %v", c.local, c.flags, got, err)
		}
	}
}
