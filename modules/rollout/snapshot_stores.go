package rollout

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"path"
	"strings"

	"example.com/runner/internal/transport"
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

func (s rancherStore) remove(ctx context.Context, h runner.Writer, file string) error {
	return h.Run(ctx, append(s.command("delete"), path.Base(file))...)
}

func (s rancherStore) functions() string {
	return `save() { ` + transport.Quote(s.command("save")...) + ` --name="$1"; }
list() { ` + transport.Quote(s.command("ls")...) + ` | sed -n 's|.*file://\([^ ]*\).*|\1|p'; }
remove() { ` + transport.Quote(s.command("delete")...) + ` "${1##*/}"; }
`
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

func (kubeadmStore) remove(ctx context.Context, h runner.Writer, file string) error {
	return h.Run(ctx, "rm", "-f", "--", file)
}

// The timer has no connection of ours to stream through, so it runs the etcdctl in etcd's own container.
func (kubeadmStore) functions() string {
	return "folder=" + kubeadmSnapshots + ` pki=/etc/kubernetes/pki/etcd
ctr() { command ctr --namespace k8s.io "$@"; }
save() {
	ids=$(ctr containers list --quiet 'labels."io.kubernetes.container.name"==etcd,labels."io.kubernetes.pod.namespace"==kube-system')
	id=$(ctr tasks list | grep -F "${ids:-none}" | sed -n 's/ .* RUNNING *$//p')
	[ -n "$id" ] || { echo 'the container of etcd is not running' >&2; return 1; }
	ctr tasks exec --exec-id "runner-snapshot-$$" "$id" etcdctl --endpoints=https://127.0.0.1:2379 --cacert="$pki/ca.crt" \
		--cert="$pki/healthcheck-client.crt" --key="$pki/healthcheck-client.key" snapshot save /var/lib/etcd/.snapshot </dev/null &&
		mkdir -p "$folder" && mv /var/lib/etcd/.snapshot "$folder/.scheduled" && mv "$folder/.scheduled" "$folder/$1-$(uname -n)-$(date +%s).db"
}
list() { find "$folder" -name '*.db'; }
remove() { rm -f -- "$1"; }
`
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
