package kubeadm

import (
	"context"
	_ "embed"
	"fmt"
	"path"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

//go:embed scripts/set_aside.sh
var setAsideScript string

// restorer is a server that is to take a backup's data.
type restorer struct {
	cluster.RestoreRequest
	archived *record
	etcd     etcdFolders
}

// readRestorer takes the archive's record, and refuses one whose etcd could not be placed.
func readRestorer(h runner.Reader, request cluster.RestoreRequest) (r restorer, err error) {
	r.RestoreRequest = request
	if r.archived, err = parseRecord(r.Files[recordEntry]); err == nil {
		r.etcd, err = r.archived.nextEtcdFolders(h)
	}
	return r, err
}

// Restorer implements cluster.Node.
func (observed) Restorer(ctx context.Context, h runner.Reader, request cluster.RestoreRequest) (setup cluster.Restorer, err error) {
	r, err := readRestorer(h, request)
	if err != nil {
		return setup, err
	}
	data, err := hostfs.Stat(r.etcd.Data+"/member").Ask(ctx, h)
	if err != nil {
		return setup, err
	} else if data.Exists() && !r.HasCA {
		return setup, runner.Hint(fmt.Errorf("the host has data in %s, and no CA to tell whose it is", r.etcd.Data),
			"stop what uses it, and move it away")
	}
	setup = cluster.Restorer{Load: r.load, EtcdDataDir: r.etcd.Data,
		AsidePrefix: "/var/lib/etcd-before-restore-", SetAside: cluster.Script{Text: setAsideScript, Vars: r.etcd.vars()}}
	if r.Installed {
		setup.Trial = []runner.Change{{Summary: "try the tool that restores the snapshot", Apply: func(ctx context.Context, h runner.Writer) error {
			return checkSnapshot(ctx, h, r.EtcdImage, r.SnapshotFile)
		}}}
	}
	if err := r.checkEndpoint(); err != nil || !r.ChecksInstall {
		return setup, err
	}
	return setup, r.checkInstall(h)
}

// checkEndpoint refuses a first server that the other nodes would not look for the API at.
func (r restorer) checkEndpoint() error {
	if !r.First {
		return nil
	}
	endpoint, err := cluster.ParseEndpoint(r.archived.Cluster.Endpoint)
	if err != nil || r.Endpoint.Host == endpoint.Host {
		return err
	}
	return runner.Hint(fmt.Errorf("the archive's cluster has its API at %s, and this inventory's at %s", endpoint.Host, r.Endpoint.Host),
		"set api_vip or api_endpoint as it was; without them, the first server needs the address that it had")
}

// checkInstall refuses arguments that kubeadm_install would refuse once the archive's record is in place.
func (r restorer) checkInstall(h runner.Reader) error {
	var a installArgs
	if err := cluster.Variables.Arguments(h, nil, &a); err != nil {
		return err
	}
	wanted, _ := a.settings() // Validate has checked them
	found := wanted.completedBy(r.archived.Cluster).differences(r.archived.Cluster)
	if r.First {
		found = append(found, differing(difference{"containerd_source", r.archived.ContainerdSource, a.ContainerdSource})...)
	}
	return refuse(found, "the archive's cluster", "a restore cannot change it")
}

const placeMemberScript = `cd "$etcd_dir" || exit
[ -z "$wal_dir" ] || { mkdir -p -m 700 "$wal_dir" && mv restoring/member/wal/*.wal "$wal_dir/" && rm -r restoring/member/wal; } || exit
mv restoring/member . && rm -rf restoring`

// load leaves data, keys and record as an interrupted "kubeadm init" would, for kubeadm_install to finish.
func (r restorer) load(ctx context.Context, h runner.Writer, self cluster.NodeIdentity) error {
	if err := r.unpack(ctx, h, self); err != nil {
		return err
	}
	keys := lists.Map(sharedKeys, func(key string) hostfs.Want { return sharedKeyFile(key, r.Files["pki/"+key]) })
	if err := hostfs.Put(ctx, h, keys...); err != nil {
		return err
	}
	unfinished := *r.archived
	unfinished.Finished, unfinished.Bootstraps, unfinished.NodeName, unfinished.NodeIP = false, true, self.Name, self.NodeIP()
	if err := unfinished.write(ctx, h); err != nil {
		return err
	}
	return h.Do(ctx, hostfs.Script(placeMemberScript, r.etcd.vars()))
}

// unpack makes a member's files in the folder "restoring", beside their place.
func (r restorer) unpack(ctx context.Context, h runner.Writer, self cluster.NodeIdentity) error {
	tool, err := findEtcdTool(ctx, h, r.EtcdImage)
	if err != nil {
		return err
	}
	if err := h.Do(ctx, hostfs.Script(`mkdir -p -m 700 "$etcd_dir" && rm -rf "$etcd_dir/restoring"`, r.etcd.vars())); err != nil {
		return err
	}
	const peerPort = 2380
	peer, folders := self.Endpoint().URL(peerPort), []string{path.Dir(r.SnapshotFile), r.etcd.Data}
	return h.Do(ctx, tool.command(folders, "snapshot", "restore", r.SnapshotFile, "--data-dir="+r.etcd.Data+"/restoring",
		"--name="+self.Name, "--initial-cluster="+self.Name+"="+peer, "--initial-advertise-peer-urls="+peer,
		// A token of its own gives the cluster a new id, so that a forgotten member of the old one is turned away.
		"--initial-cluster-token=restore-"+h.RunID(),
		// Revisions jump ahead and count as compacted, so that every client lists again instead of trusting its cache.
		"--bump-revision=1000000000", "--mark-compacted"))
}

// PlanRejoin implements cluster.Node. The endpoint of a kubeadm cluster cannot change.
func (observed) PlanRejoin(context.Context, runner.Reader, cluster.Endpoint, func(cluster.Endpoint) bool) ([]runner.Change, error) {
	return nil, nil
}

// gatherEtcdutl lists what a restore needs if etcd's image cannot do it. An install does without; a backup says if it is missing.
func gatherEtcdutl(l *needs.List, image string) {
	for _, architecture := range l.Own {
		if release, known := etcd.ReleaseOf(image, architecture); known && !release.EtcdctlRestores {
			l.AddFile(needs.File{File: release.File, Optional: true})
		}
	}
}
