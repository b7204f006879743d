package lifecycle

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/runner/modules/cluster/internal/backup"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/distro/kubeadm"
	"example.com/runner/modules/cluster/internal/distro/rancher"
	"example.com/runner/modules/cluster/internal/quorum"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

type restoreArgs struct {
	Archive      string `yaml:"archive" required:"true" doc:"The archive on the operator's machine. Every step verifies it first."`
	Identity     string `yaml:"identity" doc:"A file with the age key of an encrypted archive."`
	Distribution string `yaml:"distribution" required:"true" choices:"k3s,rke2,kubeadm" doc:"What the archive must be of."`
	Step         string `yaml:"step" required:"true" choices:"send,set_aside,load,forget_servers,reconnect" doc:"In this order: send the snapshot to the first server; stop each server and set its data aside; load the snapshot on the first; forget the other servers, so that they can join; reconnect each agent."`
	confirmArgs
	Install *runner.Dict  `yaml:"install" doc:"The arguments that the distribution's install module will get. Those that the archive's cluster cannot run with are refused."`
	Timeout time.Duration `yaml:"timeout" default:"10m" doc:"How long a step may take."`
}

type restoreValues struct {
	losses `yaml:",inline"`
	// Installed means that the host has the cluster's files. Version and Token are what to install one with that has not.
	Installed bool   `yaml:"installed"`
	Version   string `yaml:"version"`
	Token     string `yaml:"token"`
	Aside     string `yaml:"aside"`
}

type restorer struct {
	node
	archive *verified
	timeout time.Duration
	isFirst bool
	// staging is the folder that the snapshot is sent to.
	staging string
	values  *restoreValues
	places  places
	holds   holding
	// A server has etcd on kubeadm, and restoration on k3s and RKE2.
	etcd        kubeadm.EtcdFolders
	restoration *rancher.Restoration
}

func planRestore(ctx context.Context, h runner.Reader, a restoreArgs) (runner.Plan, error) {
	r, err := newRestorer(ctx, h, a)
	if err != nil {
		return runner.Plan{}, err
	}
	plan := runner.Plan{Values: r.values}
	switch a.Step {
	case "send":
		plan.Changes, err = r.planSend(ctx, h)
	case "set_aside":
		plan.Changes, err = r.planSetAside(ctx, h)
	case "load":
		plan.Add(runner.Change{Summary: "load the snapshot into a new etcd", Apply: r.load})
	case "forget_servers":
		plan.Add(runner.Change{Summary: "delete the Nodes of the other servers, and point Cilium at this cluster", Apply: r.forgetServers})
	case "reconnect":
		plan.Add(r.reconnect())
	}
	if err != nil {
		return runner.Plan{}, err
	}
	if plan, err = a.confirmed(h, plan, &r.values.losses); err != nil {
		return plan, err
	}
	return plan, quorum.Exempt(ctx, h)
}

func newRestorer(ctx context.Context, h runner.Reader, a restoreArgs) (*restorer, error) {
	archive, err := a.open(ctx, h)
	if err != nil {
		return nil, err
	}
	if archive.Distribution != a.Distribution {
		return nil, runner.Hint(fmt.Errorf("the archive is of a %s cluster, and distribution is %s", archive.Distribution, a.Distribution), "check the archive and the inventory")
	}
	place := slices.Index(h.Group(cluster.Servers), h.Name())
	if fits := map[string]bool{"set_aside": place >= 0, "reconnect": place < 0}; !fits[a.Step] && (place != 0 || a.Step == "reconnect") {
		return nil, fmt.Errorf("the step %s is not for this host", a.Step)
	}
	r := &restorer{archive: archive, timeout: a.Timeout, isFirst: place == 0, values: &restoreValues{}}
	if r.node, err = findNodeOf(ctx, h, cluster.Distribution(a.Distribution)); err != nil {
		return nil, err
	}
	if r.staging, err = backup.StagingDir(h); err != nil {
		return nil, err
	}
	if err := r.checkTarget(ctx, h); err != nil {
		return nil, err
	}
	if place < 0 {
		r.holds, err = archive.readHolding(ctx, h, r.node)
		return r, err
	}
	return r, r.check(ctx, h, a.Install)
}

func (r *restorer) snapshotFile() string { return r.staging + "/" + backup.StagedSnapshot }

// planSend does what could fail for want of space or of an image, while the cluster still runs.
func (r *restorer) planSend(ctx context.Context, h runner.Reader) ([]runner.Change, error) {
	file := hostfs.SecretFile(r.snapshotFile(), "")
	file.Content = hostfs.Content{SHA256: r.archive.SnapshotSHA256(), Open: func(context.Context, runner.Writer) (hostfs.Stream, error) {
		return hostfs.Stream{Reader: io.NopCloser(r.archive.OpenSnapshot())}, nil
	}}
	staged := backup.Staged{Authority: r.archive.authority()}
	if r.restoration != nil {
		staged.Settings = r.restoration.Settings
	}
	record, err := staged.File(r.staging)
	if err != nil {
		return nil, err
	}
	changes, err := hostfs.Ensure(ctx, h, hostfs.Folder(r.staging, "0700"), record, file)
	if err != nil {
		return nil, err
	}
	if r.isKubeadm() && r.values.Installed {
		changes = append(changes, runner.Change{Summary: "try the program that restores the snapshot", Apply: r.tryEtcdTool})
	}
	note := runner.Change{Summary: "note that a restore has begun", Apply: func(ctx context.Context, h runner.Writer) error {
		return h.Do(ctx, runner.Command{Script: `echo 'format 1' >"$1"`, Args: []string{r.staging + "/" + backup.UnfinishedNote}})
	}}
	return append(changes, note), nil
}

// run runs a script with the node's variables and more.
func (r *restorer) run(ctx context.Context, h runner.Writer, script string, more hostfs.Vars) error {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	vars, err := r.vars(h.Reader)
	if err != nil {
		return err
	}
	vars["staging"], vars["etcd_dir"], vars["wal_dir"] = r.staging, r.etcd.Data, r.etcd.WAL
	maps.Copy(vars, more)
	return h.Do(ctx, hostfs.Script(script, vars))
}

// Snapshots stay where they are. The data goes before the authority, which says whose data it is.
// A kubeadm that an interrupted run left working ends by itself, and must not write behind our back.
const setAsideScript = `[ "$distribution" != kubeadm ] || { exec 9>/run/runner-kubeadm.lock && flock 9; } || exit
stop_node || exit
[ "$is_first" ] || rm -rf -- "$staging" || exit
umask 077
move() {
	for file; do
		[ -e "$file" ] || continue
		mkdir -p "$aside${file%/*}" && mv "$file" "$aside$file" || exit
	done
}
if [ "$distribution" = kubeadm ]; then
	[ -z "$wal_dir" ] || move "$wal_dir"/*.wal "$wal_dir"/*.tmp
	move "$etcd_dir/member"
	cd /etc/kubernetes 2>/dev/null && for name in manifests/etcd.yaml manifests/kube-apiserver.yaml manifests/kube-controller-manager.yaml \
		manifests/kube-scheduler.yaml admin.conf super-admin.conf controller-manager.conf scheduler.conf kubelet.conf \
		pki/apiserver* pki/front-proxy-* pki/sa.* pki/etcd/* pki/ca.*; do
		move "/etc/kubernetes/$name"
	done
	# Ours would wait for the rights that only the init gives it.
	! grep -qs '^# Written by runner' /etc/kubernetes/manifests/kube-vip.yaml || move /etc/kubernetes/manifests/kube-vip.yaml
	move /var/lib/kubelet/pki /var/lib/kubelet/config.yaml /var/lib/kubelet/runner.json /var/lib/kubelet/runner-reconfiguring
else
	for file in "$data_dir"/server/db/*; do
		[ "${file##*/}" = snapshots ] || move "$file"
	done
	if [ "$keeps_keys" ]; then
		# The reset overwrites the keys that the old data's Secrets are encrypted with.
		[ ! -d "$aside" ] || [ ! -d "$data_dir/server/cred" ] || cp -pR "$data_dir/server/cred" "$aside$data_dir/server/" || exit
	else
		# A server exits if one of its shared files is newer than the snapshot's, as after a rotation.
		move "$data_dir/agent/client-kubelet.crt" "$data_dir/server/token" "$data_dir/server/cred" "$data_dir/server/tls"
	fi
	# RKE2's kubelet would start these on the old settings, before the server has written new ones.
	for name in etcd kube-apiserver kube-controller-manager kube-scheduler cloud-controller-manager; do
		move "$data_dir/agent/pod-manifests/$name.yaml"
	done
fi`

// planSetAside also leaves what every server needs before it starts on the archive's data.
func (r *restorer) planSetAside(ctx context.Context, h runner.Reader) ([]runner.Change, error) {
	changes := []runner.Change{r.setAside()}
	if r.archive.EncryptionConfig != "" {
		file := hostfs.SecretFile(r.archive.EncryptionConfig, r.archive.Files[encryptionEntry])
		file.Backup, file.Follow = hostfs.BackupPath(file.Path), true // the data that was set aside may need its keys
		written, err := hostfs.Ensure(ctx, h, file)
		if err != nil {
			return nil, err
		}
		changes = append(changes, written...)
	}
	if r.restoration == nil {
		return changes, nil
	}
	config, err := r.restoration.PlanConfig(ctx, h)
	return append(changes, config...), err
}

func (r *restorer) setAside() runner.Change {
	stamp := time.Now().UTC().Format("20060102T150405Z")
	r.values.Aside = r.dataDir + "/server/before-restore-" + stamp
	if r.isKubeadm() {
		r.values.Aside = "/var/lib/etcd-before-restore-" + stamp
	}
	r.values.Destroys = []string{fmt.Sprintf("every change to the cluster since the backup of %s, made on %s", r.archive.Created.Format(time.RFC3339), r.archive.Server)}
	if r.values.Installed {
		r.values.Destroys = append(r.values.Destroys, "this server's running pods", "this server's etcd, whose data is kept in "+strings.TrimSuffix(r.values.Aside, stamp)+"TIME")
	}
	if !r.isFirst {
		r.values.Destroys = append(r.values.Destroys, "this server's Node, with the labels and taints that the inventory does not give it")
	}
	return runner.Change{Summary: "stop the server and move its data to " + r.values.Aside, Disrupts: r.disruption(runner.Stop),
		Apply: func(ctx context.Context, h runner.Writer) error {
			return r.run(ctx, h, podFunctions+setAsideScript, hostfs.Vars{"aside": r.values.Aside, "is_first": hostfs.Flag(r.isFirst),
				"keeps_keys": hostfs.Flag(r.isFirst && r.holds == holdsArchived)})
		}}
}

func (r *restorer) load(ctx context.Context, h runner.Writer) error {
	self, err := cluster.PeerNode(ctx, h.Reader, h.Name())
	if err != nil {
		return err
	}
	data, load := r.dataDir+"/server/db/etcd/member", r.loadRancher
	if r.isKubeadm() {
		data, load = r.etcd.Data+"/member", r.loadKubeadm
	}
	files, err := hostfs.Inspect(ctx, h.Reader, hostfs.Stat(data), hostfs.Hash(r.snapshotFile()))
	switch {
	case err != nil:
		return err
	case files[0].Exists():
		return fmt.Errorf("%s is there, so the step set_aside has not run", data)
	case files[1].Digest != r.archive.SnapshotSHA256():
		return fmt.Errorf("%s is not the archive's snapshot, so the step send has not run", r.snapshotFile())
	}
	if err := load(ctx, h, self); err != nil {
		return runner.Hint(err, "the servers stay stopped and their old data is kept; mend the cause, and run restore.yaml again")
	}
	return h.Run(ctx, "rm", "-rf", "--", r.staging)
}
