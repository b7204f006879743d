package lifecycle

import (
	"context"
	_ "embed"
	"fmt"
	"path"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

//go:embed scripts/environment.sh
var environmentFunction string

// The reset gets the unit's variables, since RKE2 pulls etcd's image for it, maybe through a proxy.
// The mark lets stop_node end one that an interrupted run left, and children that outlived it.
const resetScript = `export RUNNER_LOADS_SNAPSHOT=yes
export_files $(systemctl show --value -p EnvironmentFiles "$0" | sed 's/ (ignore_errors=.*//')
exec "$@"`

func (r *restorer) resetCluster(ctx context.Context, h runner.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	// The reset refuses a configured server, and would take the path for the name of an object in S3.
	reset := []string{r.Binary, "server", "--cluster-reset", "--cluster-reset-restore-path=" + r.snapshotFile(), "--data-dir=" + r.dataDir, "--server=", "--etcd-s3=false"}
	flags, environment := r.restoration.ResetOptions()
	reset, environment[strings.ToUpper(string(r.Distribution))+"_TOKEN"] = append(reset, flags...), r.values.Token
	result, err := h.Exec(ctx, runner.Command{Env: environment,
		Args: append([]string{"sh", "-c", environmentFunction + resetScript, r.unit()}, reset...)})
	// Upstream documents the message, and no exit status.
	if err != nil || strings.Contains(result.Stderr+result.Stdout, "membership has been reset") {
		return err
	}
	return runner.ExitError(runner.Command{Args: reset}, result)
}

// loadRancher has the server's own program reset the cluster, and starts it.
func (r *restorer) loadRancher(ctx context.Context, h runner.Writer, self cluster.Node) error {
	if err := r.placeSecretKeys(ctx, h); err != nil {
		return err
	}
	if err := r.resetCluster(ctx, h); err != nil {
		return err
	}
	// Without data, a start would found an empty cluster.
	if data, err := hostfs.Stat(r.dataDir+"/server/db/etcd/member").Ask(ctx, h.Reader); err != nil {
		return err
	} else if !data.Exists() {
		return fmt.Errorf("%s ended without making %s", r.Binary, data.Path)
	}
	if err := hostfs.ApplyAll(ctx, h, []runner.Change{units.Enable(r.unit()), units.Start(r.unit())}); err != nil {
		return err
	}
	// A rebuilt host has a new node password, and cannot register while the cluster knows the old one.
	err := withAPI(ctx, h.Reader, r.timeout, func(ctx context.Context, api *kubeapi.Client) error { return forgetPassword(ctx, api, self.Name) })
	if err != nil {
		return units.WithJournal(ctx, h.Reader, r.unit(), err)
	}
	return r.await(ctx, h.Reader, r.timeout)
}

// placeSecretKeys keeps a blank server from making keys of its own. The reset replaces these with the snapshot's, if that has any.
func (r *restorer) placeSecretKeys(ctx context.Context, h runner.Writer) error {
	file := hostfs.SecretFile(r.secretKeysFile(), r.archive.Files[secretKeysEntry])
	held, err := file.Query().Ask(ctx, h.Reader)
	if err != nil || held.Exists() || r.archive.Files[secretKeysEntry] == "" {
		return err
	}
	changes, err := hostfs.Ensure(ctx, h.Reader, hostfs.Folder(path.Dir(file.Path), "0700"), file)
	if err != nil {
		return err
	}
	return hostfs.ApplyAll(ctx, h, changes)
}

func (r *restorer) tryEtcdTool(ctx context.Context, h runner.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	tool, err := findEtcdTool(ctx, h, r.archive.EtcdImage)
	if err != nil {
		return err
	}
	return tool.checkSnapshot(ctx, h, r.snapshotFile())
}

// unpack makes a member's files in the folder "restoring", beside their place.
func (r *restorer) unpack(ctx context.Context, h runner.Writer, self cluster.Node) error {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	tool, err := findEtcdTool(ctx, h, r.archive.EtcdImage)
	if err != nil {
		return err
	}
	if err := r.run(ctx, h, `mkdir -p -m 700 "$etcd_dir" && rm -rf "$etcd_dir/restoring"`, nil); err != nil {
		return err
	}
	peer := self.Endpoint().URL(etcdPeerPort)
	return h.Do(ctx, tool.command([]string{r.staging, r.etcd.Data}, "snapshot", "restore", r.snapshotFile(), "--data-dir="+r.etcd.Data+"/restoring",
		"--name="+self.Name, "--initial-cluster="+self.Name+"="+peer, "--initial-advertise-peer-urls="+peer,
		// A token of its own gives the cluster a new id, so that a forgotten member of the old one is turned away.
		"--initial-cluster-token=restore-"+h.RunID(),
		// Revisions jump ahead and count as compacted, so that every client lists again instead of trusting its cache.
		"--bump-revision=1000000000", "--mark-compacted"))
}

const placeMemberScript = `cd "$etcd_dir" || exit
[ -z "$wal_dir" ] || { mkdir -p -m 700 "$wal_dir" && mv restoring/member/wal/*.wal "$wal_dir/" && rm -r restoring/member/wal; } || exit
mv restoring/member . && rm -rf restoring`

// checkEtcdFolder proves that the etcd which kubeadm has started is the restored one.
func (r *restorer) checkEtcdFolder(ctx context.Context, h runner.Reader) error {
	running, err := etcd.ReadKubeadmDataDir(ctx, h)
	if err == nil && running.Host != r.etcd.Data {
		return runner.Hint(fmt.Errorf("etcd runs on the data in %s, and the snapshot was loaded into %s", running.Host, r.etcd.Data),
			"undo what changes %s, and run restore.yaml again", etcd.KubeadmManifest)
	}
	return err
}

const etcdPeerPort = 2380

// loadKubeadm leaves data, keys and record as an interrupted "kubeadm init" would, for kubeadm_install to finish.
func (r *restorer) loadKubeadm(ctx context.Context, h runner.Writer, self cluster.Node) error {
	unfinished, err := record(r.archive.Files[recordEntry]).unfinishedFor(self)
	if err != nil {
		return err
	}
	if err := r.unpack(ctx, h, self); err != nil {
		return err
	}
	var files []hostfs.Want
	for _, key := range kubeadmKeys {
		file := hostfs.SecretFile(kubeadmPKI+"/"+key, r.archive.Files["pki/"+key])
		if path.Ext(key) == ".crt" {
			file.Mode = "0644"
		}
		files = append(files, file)
	}
	changes, err := hostfs.Ensure(ctx, h.Reader, append(files, hostfs.SecretFile(kubeadmRecord, unfinished))...)
	if err != nil {
		return err
	}
	if err := hostfs.ApplyAll(ctx, h, changes); err != nil {
		return err
	}
	return r.run(ctx, h, placeMemberScript, nil)
}
