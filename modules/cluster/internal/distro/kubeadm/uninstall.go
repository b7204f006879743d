package kubeadm

import (
	_ "embed"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

//go:embed scripts/uninstall.sh
var uninstallFunctions string

// Footprint implements cluster.Node.
func (m observed) Footprint(h runner.Reader) (cluster.Footprint, error) {
	folders, err := m.ownEtcdFolders(h)
	footprint := cluster.Footprint{Script: cluster.Script{Text: uninstallFunctions, Vars: folders.vars()}}
	if m.installation.Role == cluster.Server {
		footprint.Data = "its copy of etcd and the cluster's keys"
	}
	return footprint, err
}

// ownEtcdFolders are empty unless the host is a server with a member of its own. Any other etcd there is not the node's.
func (m observed) ownEtcdFolders(h runner.Reader) (etcdFolders, error) {
	if member := m.Info().Etcd; member.Member {
		return etcdFolders{member.DataDir, member.WALDir}, member.Unreadable
	}
	// An interrupted restore leaves the data without the manifest.
	if m.record == nil || m.record.Role != cluster.Server {
		return etcdFolders{}, m.badRecord
	}
	if dig(m.record.Cluster.ClusterConfig, "etcd")["external"] != nil {
		return etcdFolders{}, nil
	}
	return m.record.nextEtcdFolders(h)
}
