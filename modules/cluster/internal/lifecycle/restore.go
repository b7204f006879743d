package lifecycle

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"example.com/runner/modules/cluster/internal/backup"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/distro/installer"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

type restoreArgs struct {
	Archive      string                   `var:"archive" required:"true"`
	Identity     string                   `yaml:"identity" var:"restore_identity"`
	Distribution cluster.DistributionName `var:"distribution" required:"true"`
	Step         string                   `yaml:"step" required:"true" choices:"send,set_aside,load,forget_servers,reconnect" doc:"In this order: send the snapshot to the first server; stop each server and set its data aside; load the snapshot on the first; forget the other servers, so that they can join; reconnect each agent."`
	confirmArgs
	Timeout time.Duration `yaml:"timeout" var:"node_start_timeout" doc:"How long a step may take."`
}

type restoreValues struct {
	losses `yaml:",inline"`
	// Installed means that the host has the cluster's files. Version and Token are what to install one with that has not.
	Installed bool   `yaml:"installed"`
	Version   string `yaml:"version"`
	Token     string `yaml:"token"`
	Aside     string `yaml:"aside"`
	Startable bool   `yaml:"startable" doc:"The server runs once the snapshot is loaded. Otherwise the installer finishes it."`
}

type restorer struct {
	node
	installer.Draft
	archive *verified
	timeout time.Duration
	isFirst bool
	// staging is the folder that the snapshot is sent to.
	staging string
	values  *restoreValues
	places  places
	// distro and self are zero on an agent.
	distro cluster.Restorer
	self   cluster.NodeIdentity
}

func planRestore(ctx context.Context, h runner.Reader, a restoreArgs) (runner.Plan, error) {
	r, err := newRestorer(ctx, h, a)
	if err != nil {
		return runner.Plan{}, err
	}
	switch a.Step {
	case "send":
		r.planSend(ctx, h)
	case "set_aside":
		r.planSetAside(ctx, h)
	case "load":
		r.Add(runner.Change{Summary: "load the snapshot into a new etcd", Apply: r.load})
	case "forget_servers":
		r.Add(runner.Change{Summary: "delete the Nodes of the other servers, and point Cilium at this cluster", Apply: r.forgetServers})
	case "reconnect":
		r.Add(r.reconnect())
	}
	if r.Err != nil {
		return runner.Plan{}, r.Err
	}
	return a.confirmed(h, runner.Plan{Changes: r.Changes, Values: r.values, Unguarded: true}, &r.values.losses)
}

func newRestorer(ctx context.Context, h runner.Reader, a restoreArgs) (*restorer, error) {
	archive, err := a.open(ctx, h)
	if err != nil {
		return nil, err
	}
	if archive.Distribution != string(a.Distribution) {
		return nil, runner.Hint(fmt.Errorf("the archive is of a %s cluster, and distribution is %s", archive.Distribution, a.Distribution), "check the archive and the inventory")
	}
	place := slices.Index(h.Group(cluster.Servers), h.Name())
	if fits := map[string]bool{"set_aside": place >= 0, "reconnect": place < 0}; !fits[a.Step] && (place != 0 || a.Step == "reconnect") {
		return nil, fmt.Errorf("the step %s is not for this host", a.Step)
	}
	r := &restorer{archive: archive, timeout: a.Timeout, isFirst: place == 0, values: &restoreValues{}}
	if r.node, err = findNodeOf(ctx, h, a.Distribution); err != nil {
		return nil, err
	}
	if r.staging, err = backup.StagingDir(h); err != nil {
		return nil, err
	}
	if err := r.checkTarget(ctx, h); err != nil {
		return nil, err
	}
	if place < 0 {
		_, err = archive.readHolding(ctx, h, r.node)
		return r, err
	}
	if r.self, err = cluster.PeerNode(ctx, h, h.Name()); err != nil {
		return nil, err
	}
	return r, r.check(ctx, h, a.Step == "set_aside") // the last step at which a refusal leaves the cluster as it was
}

func (r *restorer) snapshotFile() string { return r.staging + "/" + backup.StagedSnapshot }

// planSend does what could fail for want of space or of an image, while the cluster still runs.
func (r *restorer) planSend(ctx context.Context, h runner.Reader) {
	file := hostfs.SecretFile(r.snapshotFile(), "")
	file.Content = hostfs.Content{SHA256: r.archive.SnapshotSHA256(), Open: func(context.Context, runner.Writer) (hostfs.Stream, error) {
		return hostfs.Stream{Reader: io.NopCloser(r.archive.OpenSnapshot())}, nil
	}}
	record, err := backup.Staged{CADigest: r.archive.caDigest(), Settings: r.distro.Settings}.File(r.staging)
	r.Failed(err)
	r.Take(hostfs.Ensure(ctx, h, hostfs.Folder(r.staging, "0700"), record, file))
	for _, trial := range r.distro.Trial {
		r.Add(steps.Within(r.timeout, trial))
	}
	r.Do("note that a restore has begun", runner.Command{Script: `echo 'format 1' >"$1"`, Args: []string{r.staging + "/" + backup.UnfinishedNote}})
}

const setAsideScript = `stop_node || exit
[ "$is_first" ] || rm -rf -- "$staging" || exit
umask 077
move() {
	for file; do
		[ -e "$file" ] || continue
		mkdir -p "$aside${file%/*}" && mv "$file" "$aside$file" || exit
	done
}
set_aside`

// planSetAside also leaves what every server needs before it starts on the archive's data.
func (r *restorer) planSetAside(ctx context.Context, h runner.Reader) {
	r.Add(steps.Within(r.timeout, r.setAside()))
	if r.archive.EncryptionConfig != "" {
		file := hostfs.SecretFile(r.archive.EncryptionConfig, r.archive.Files[backup.EncryptionEntry])
		file.Backup, file.Follow = hostfs.BackupPath(file.Path), true // the data that was set aside may need its keys
		r.Take(hostfs.Ensure(ctx, h, file))
	}
	r.Take(hostfs.Ensure(ctx, h, r.distro.Config...))
}

func (r *restorer) setAside() runner.Change {
	r.values.Aside = r.distro.AsidePrefix + time.Now().UTC().Format("20060102T150405Z")
	r.values.Destroys = []string{fmt.Sprintf("every change to the cluster since the backup of %s, made on %s", r.archive.Created.Format(time.RFC3339), r.archive.Server)}
	if r.values.Installed {
		r.values.Destroys = append(r.values.Destroys, "this server's running pods", "this server's etcd, whose data is kept in "+r.distro.AsidePrefix+"TIME")
	}
	if !r.isFirst {
		r.values.Destroys = append(r.values.Destroys, "this server's Node, with the labels and taints that the inventory does not give it")
	}
	return runner.Change{Summary: "stop the server and move its data to " + r.values.Aside, Disrupts: r.disruption(runner.Stop),
		Apply: func(ctx context.Context, h runner.Writer) error {
			own := hostfs.Vars{"staging": r.staging, "aside": r.values.Aside, "is_first": hostfs.Flag(r.isFirst)}
			return r.run(ctx, h, r.distro.SetAside, cluster.Script{Text: setAsideScript, Vars: own})
		}}
}

func (r *restorer) load(ctx context.Context, h runner.Writer) error {
	data := r.distro.EtcdDataDir + "/member"
	files, err := hostfs.Inspect(ctx, h.Reader, hostfs.Stat(data), hostfs.Hash(r.snapshotFile()))
	switch {
	case err != nil:
		return err
	case files[0].Exists():
		return fmt.Errorf("%s is there, so the step set_aside has not run", data)
	case files[1].Digest != r.archive.SnapshotSHA256():
		return fmt.Errorf("%s is not the archive's snapshot, so the step send has not run", r.snapshotFile())
	}
	if err := r.loadAndStart(ctx, h); err != nil {
		return runner.Hint(err, "the servers stay stopped and their old data is kept; fix the cause, and run restore.yaml again")
	}
	return h.Run(ctx, "rm", "-rf", "--", r.staging)
}

func (r *restorer) loadAndStart(ctx context.Context, h runner.Writer) error {
	limited, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	if err := r.distro.Load(limited, h, r.self); err != nil || !r.distro.Startable {
		return err
	}
	if err := steps.Apply(ctx, h, units.Enable(r.Unit.Name), units.Start(r.Unit.Name)); err != nil {
		return err
	}
	// A rebuilt host has a new node password, and cannot register while the cluster knows the old one.
	err := withAPI(ctx, h.Reader, r.timeout, func(ctx context.Context, api *kubeapi.Client) error { return forgetPassword(ctx, api, r.self.Name) })
	if err != nil {
		return units.WithJournal(ctx, h.Reader, r.Unit.Name, err)
	}
	return r.await(ctx, h.Reader, r.timeout)
}
