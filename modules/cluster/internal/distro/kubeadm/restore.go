package kubeadm

import (
	"cmp"
	"fmt"
	"path"

	"example.com/runner/internal/args"
	"example.com/runner/modules/cluster/internal/controlplane"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/runner"
)

// EtcdFolders are where a server that is set up from its record has etcd's files.
type EtcdFolders struct {
	Data string
	// WAL is empty unless --wal-dir takes the log out of Data.
	WAL string
}

// kubeadm mounts dataDir at its own path, so the flags' paths are the host's too.
func (s settings) etcdFolders(etcdArgs controlplane.Flags) EtcdFolders {
	section, _ := s.ClusterConfig["etcd"].(object)
	local, _ := section["local"].(object)
	dataDir, _ := local["dataDir"].(string)
	var flags controlplane.Flags
	for _, flag := range entries(local, "extraArgs") {
		flags = append(flags, controlplane.Flag{Name: fmt.Sprint(flag["name"]), Value: fmt.Sprint(flag["value"])})
	}
	folders := EtcdFolders{Data: path.Clean(cmp.Or(flags.Last("data-dir"), dataDir, etcd.KubeadmDefaultDataDir))}
	if wal := cmp.Or(etcdArgs.Last("wal-dir"), flags.Last("wal-dir")); wal != "" && path.Clean(wal) != folders.Data+"/member/wal" {
		folders.WAL = path.Clean(wal)
	}
	return folders
}

// ArchivedEtcdFolders reads them from the record in a backup.
func ArchivedEtcdFolders(recordText string, etcdArgs controlplane.Flags) (EtcdFolders, error) {
	r, err := parseRecord(recordText)
	if err != nil {
		return EtcdFolders{}, err
	}
	folders := r.Cluster.etcdFolders(etcdArgs)
	if !path.IsAbs(folders.Data) || folders.WAL != "" && (!path.IsAbs(folders.WAL) || folders.WAL == folders.Data) {
		return folders, fmt.Errorf("etcd's data is in %q and its log in %q, which are not two absolute paths", folders.Data, folders.WAL)
	}
	return folders, nil
}

// CheckRestore refuses arguments that kubeadm_install would refuse once the record of a backup is in place.
func CheckRestore(recordText string, arguments *runner.Dict, isFirst bool) error {
	archived, err := parseRecord(recordText)
	if err != nil {
		return err
	}
	var a installArgs
	if err := args.Into(arguments.Clone(), &a); err != nil {
		return err
	}
	wanted, err := a.settings()
	if err != nil {
		return err
	}
	found := wanted.completedBy(archived.Cluster).differences(archived.Cluster)
	if isFirst {
		found = append(found, differing(difference{"containerd_source", archived.ContainerdSource, a.ContainerdSource})...)
	}
	return refuse(found, "the archive's cluster", "a restore cannot change it")
}

// gatherEtcdutl lists what a restore needs if etcd's image cannot do it. An install does without; a backup says if it is missing.
func gatherEtcdutl(l *needs.List, image string) {
	for _, architecture := range l.Own {
		if release, known := etcd.ReleaseOf(image, architecture); known && !release.EtcdctlRestores {
			l.AddFile(needs.File{File: release.File, Optional: true})
		}
	}
}
