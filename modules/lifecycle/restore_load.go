package lifecycle

import (
	"context"
	_ "embed"
	"fmt"
	"path"
	"strings"

	"example.com/runner/modules/internal/cluster"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/kubeapi"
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
	result, err := h.Exec(ctx, runner.Command{Env: map[string]string{strings.ToUpper(string(r.Distribution)) + "_TOKEN": r.values.Token},
		Args: append([]string{"sh", "-c", environmentFunction + resetScript, r.unit()}, reset...)})
	// Upstream documents the message, and no exit status.
	if err != nil || strings.Contains(result.Stderr+result.Stdout, "membership has been reset") {
		return err
	}
	return runner.ExitError(runner.Command{Args: reset}, result)
}

// loadRancher has the server's own program reset the cluster, and starts it.
func (r *restorer) loadRancher(ctx context.Context, h runner.Writer, self cluster.Node) error {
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

// The tool comes from the image that wrote the data, so the host needs none.
const etcdutlFunction = `ctr() { command ctr --namespace k8s.io "$@"; }
etcdutl() {
	systemctl start containerd || return
	ctr images list --quiet | grep -qxF "$image" || ctr images pull --hosts-dir /etc/containerd/certs.d "$image" >/dev/null || return
	ctr run --rm --mount "type=bind,src=$staging,dst=/restore,options=rbind:rw" --mount type=bind,src=/var/lib/etcd,dst=/var/lib/etcd,options=rbind:rw \
		"$image" "runner-restore-$$" etcdutl "$@" </dev/null
}
`

// Revisions jump ahead and count as compacted, so that every client lists again instead of trusting its cache.
const unpackScript = etcdutlFunction + `mkdir -p -m 700 /var/lib/etcd && rm -rf /var/lib/etcd/restoring || exit
etcdutl snapshot restore /restore/snapshot.db --data-dir=/var/lib/etcd/restoring --name="$name" --initial-cluster="$name=$peer" \
	--initial-advertise-peer-urls="$peer" --initial-cluster-token="$token" --bump-revision=1000000000 --mark-compacted`

const etcdPeerPort = 2380

// loadKubeadm leaves data, keys and record as an interrupted "kubeadm init" would, for kubeadm_install to finish.
func (r *restorer) loadKubeadm(ctx context.Context, h runner.Writer, self cluster.Node) error {
	unfinished, err := record(r.archive.Files[recordEntry]).unfinishedFor(self)
	if err != nil {
		return err
	}
	// A token of its own gives the cluster a new id, so that a forgotten member of the old one is turned away.
	if err := r.run(ctx, h, unpackScript, hostfs.Vars{"name": self.Name, "peer": self.Endpoint().URL(etcdPeerPort), "token": "restore-" + h.RunID()}); err != nil {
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
	if r.archive.EncryptionConfig != "" {
		file := hostfs.SecretFile(r.archive.EncryptionConfig, r.archive.Files[encryptionEntry])
		file.Backup = hostfs.BackupPath(file.Path) // the data that was set aside may need its keys
		files = append(files, file)
	}
	changes, err := hostfs.Ensure(ctx, h.Reader, append(files, hostfs.SecretFile(kubeadmRecord, unfinished))...)
	if err != nil {
		return err
	}
	if err := hostfs.ApplyAll(ctx, h, changes); err != nil {
		return err
	}
	return r.run(ctx, h, `mv /var/lib/etcd/restoring/member /var/lib/etcd/ && rm -rf /var/lib/etcd/restoring`, nil)
}
