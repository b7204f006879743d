package rollout

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"strings"

	"example.com/runner/modules/internal/etcd"
	"example.com/runner/runner"
)

var errNoEtcd = errors.New("it keeps its data elsewhere than in an etcd of its own")

// rancherStore is the etcd-snapshot command of k3s and RKE2, which honours their settings for folder and S3.
type rancherStore struct{ binary, dataDir string }

func (s rancherStore) command(args ...string) []string {
	command := append([]string{s.binary, "etcd-snapshot"}, args...)
	if s.dataDir != "" {
		command = append(command, "--data-dir="+s.dataDir)
	}
	return command
}

func (s rancherStore) list(ctx context.Context, h runner.Reader) ([]string, error) {
	table, err := h.Output(ctx, s.command("ls")...)
	if err != nil && strings.Contains(err.Error(), "etcd datastore disabled") {
		return nil, errNoEtcd
	}
	var paths []string
	for word := range strings.FieldsSeq(table) {
		if file, local := strings.CutPrefix(word, "file://"); local {
			paths = append(paths, file)
		}
	}
	return paths, err
}

func (s rancherStore) save(ctx context.Context, h runner.Writer, name string) error {
	return h.Run(ctx, s.command("save", "--name="+name)...)
}

// kubeadmStore streams a snapshot from the member into a file, as kubeadm has no command for it.
type kubeadmStore struct{}

// "kubeadm reset" leaves this folder alone.
const kubeadmSnapshots = "/var/lib/etcd-snapshots"

func (kubeadmStore) list(ctx context.Context, h runner.Reader) ([]string, error) {
	member, err := etcd.Connect(ctx, h, etcd.Kubeadm)
	if errors.Is(err, etcd.ErrNoMember) {
		return nil, errNoEtcd
	} else if err != nil {
		return nil, err
	}
	if err := member.Healthy(ctx); err != nil {
		return nil, err
	}
	files, err := h.Output(ctx, "sh", "-c", `[ ! -d "$0" ] || find "$0" -name '*.db'`, kubeadmSnapshots)
	return strings.Split(files, "\n"), err
}

// The file gets its name only when it is known to be whole. The next snapshot overwrites one that never did.
const (
	receiveScript = `umask 077 && mkdir -p "$1" && cat >"$1/.partial"`
	keepScript    = `cd "$1" && sum=$(sha256sum <.partial) || exit
[ "${sum%% *}" = "$2" ] || { rm -f .partial; echo 'the snapshot on the disk is not what etcd sent' >&2; exit 1; }
sync .partial && mv .partial "$3-$(uname -n)-$(date +%s).db"`
)

func (kubeadmStore) save(ctx context.Context, h runner.Writer, name string) error {
	member, err := etcd.Connect(ctx, h.Reader, etcd.Kubeadm)
	if err != nil {
		return err
	}
	content, sender := io.Pipe()
	digest, sent := sha256.New(), make(chan error, 1)
	go func() {
		sent <- member.Snapshot(ctx, io.MultiWriter(digest, sender))
		sender.Close()
	}()
	err = h.Do(ctx, runner.Command{Script: receiveScript, Args: []string{kubeadmSnapshots}, Stdin: content})
	content.Close()
	if sendErr := <-sent; err == nil {
		err = sendErr
	}
	if err != nil {
		return err
	}
	return h.Do(ctx, runner.Command{Script: keepScript, Args: []string{kubeadmSnapshots, hex.EncodeToString(digest.Sum(nil)), name}})
}
