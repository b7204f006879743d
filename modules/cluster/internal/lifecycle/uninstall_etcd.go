package lifecycle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/controlplane"
	"example.com/runner/modules/cluster/internal/distro/kubeadm"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/runner"
)

// etcdFoldersToDelete are empty unless the host is a kubeadm server with a member of its own. Any other etcd there is not the node's.
func (n node) etcdFoldersToDelete(ctx context.Context, h runner.Reader) (none kubeadm.EtcdFolders, err error) {
	if !n.isKubeadm() {
		return none, nil
	}
	if dir, err := etcd.ReadKubeadmDataDir(ctx, h); !errors.Is(err, etcd.ErrNoMember) {
		return kubeadm.EtcdFolders{Data: dir.Host, WAL: dir.WAL}, err
	}
	// An interrupted restore leaves the data without the manifest.
	recorded, err := readRecord(ctx, h)
	if err != nil || len(recorded) == 0 {
		return none, err
	}
	var fields struct {
		Role    cluster.Role
		Cluster struct {
			Config struct {
				Etcd struct{ External *struct{} }
			} `json:"cluster_config"`
		}
	}
	if err := json.Unmarshal(recorded, &fields); err != nil {
		return none, runner.Hint(fmt.Errorf("%s is damaged: %w", kubeadmRecord, err), "correct or delete it")
	}
	if fields.Role != cluster.Server || fields.Cluster.Config.Etcd.External != nil {
		return none, nil
	}
	var flags controlplane.Flags
	if _, err := h.Var("etcd_args", &flags); err != nil {
		return none, err
	}
	return kubeadm.ArchivedEtcdFolders(string(recorded), flags)
}
