package rancher

import (
	_ "embed"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

var (
	//go:embed scripts/datadir.sh
	dataDirFunctions string
	//go:embed scripts/uninstall.sh
	uninstallFunctions string
)

// Footprint implements cluster.Node.
func (o *host) Footprint(runner.Reader) (cluster.Footprint, error) {
	data := "the local volumes in "
	if o.installation().Role == cluster.Server {
		data = "its copy of etcd, the cluster's keys, and the snapshots and local volumes in "
	}
	script := cluster.Script{Text: dataDirFunctions + uninstallFunctions, Vars: hostfs.Vars{"data_dir": o.dataDir}}
	return cluster.Footprint{Data: data + o.dataDir, Script: script}, nil
}
