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
		want EtcdFolders
	}{
		{`{}`, nil, EtcdFolders{Data: "/var/lib/etcd"}},
		{`{"dataDir": "/mnt/etcd/"}`, nil, EtcdFolders{Data: "/mnt/etcd"}},
		{`{"dataDir": "/mnt", "extraArgs": [{"name": "data-dir", "value": "/mnt/a"}]}`, nil, EtcdFolders{Data: "/mnt/a"}},
		{`{"extraArgs": [{"name": "wal-dir", "value": "/var/lib/etcd/log"}]}`, nil, EtcdFolders{"/var/lib/etcd", "/var/lib/etcd/log"}},
		{`{}`, controlplane.Flags{{Name: "wal-dir", Value: "/var/lib/etcd/log"}}, EtcdFolders{"/var/lib/etcd", "/var/lib/etcd/log"}},
		{`{}`, controlplane.Flags{{Name: "wal-dir", Value: "/var/lib/etcd/member/wal"}}, EtcdFolders{Data: "/var/lib/etcd"}},
		{`{"dataDir": "etcd"}`, nil, EtcdFolders{}},
	} {
		got, err := ArchivedEtcdFolders(`{"format": 1, "cluster": {"cluster_config": {"etcd": {"local": `+c.local+`}}}}`, c.flags)
		if (err != nil) != (c.want == EtcdFolders{}) || err == nil && got != c.want {
			t.Errorf("%s with %v gives %+v, %v", c.local, c.flags, got, err)
		}
	}
}
