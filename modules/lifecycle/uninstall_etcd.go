package lifecycle

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"example.com/runner/modules/internal/cluster"
	"example.com/runner/modules/internal/etcd"
	"example.com/runner/runner"
)

// etcdFolderToDelete is empty unless the host is a kubeadm server with a member of its own. Any other etcd there is not the node's.
func (n node) etcdFolderToDelete(ctx context.Context, h runner.Reader) (string, error) {
	if !n.isKubeadm() {
		return "", nil
	}
	if dir, err := etcd.ReadKubeadmDataDir(ctx, h); !errors.Is(err, etcd.ErrNoMember) {
		return dir.Host, err
	}
	// An interrupted restore leaves the data without the manifest.
	recorded, err := readRecord(ctx, h)
	if err != nil || len(recorded) == 0 {
		return "", err
	}
	var fields struct {
		Role    cluster.Role
		Cluster struct {
			Config struct {
				Etcd struct {
					Local    struct{ DataDir string }
					External *struct{}
				}
			} `json:"cluster_config"`
		}
	}
	if err := json.Unmarshal(recorded, &fields); err != nil {
		return "", runner.Hint(fmt.Errorf("%s is damaged: %w", kubeadmRecord, err), "correct or delete it")
	}
	if store := fields.Cluster.Config.Etcd; fields.Role == cluster.Server && store.External == nil {
		return cmp.Or(store.Local.DataDir, etcd.KubeadmDefaultDataDir), nil
	}
	return "", nil
}
