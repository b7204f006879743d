package kubeadm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"strings"

	"example.com/runner/internal/transport"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/runner"
)

// snapshotStore streams a snapshot from the member into a file, as kubeadm has no command for it.
type snapshotStore struct {
	hostname string
	etcd     cluster.Etcd
	member   etcd.Endpoint
}

// Snapshots implements cluster.Node.
func (m observed) Snapshots(ctx context.Context, h runner.Reader, _ string) (cluster.SnapshotStore, error) {
	s := snapshotStore{etcd: m.Info().Etcd}
	var err error
	if s.member, err = etcd.Connect(ctx, h, s.etcd); errors.Is(err, etcd.ErrNoMember) {
		return nil, cluster.ErrNoEtcd
	} else if err == nil {
		s.hostname, err = h.Output(ctx, "uname", "-n")
	}
	return s, err
}

func (s snapshotStore) NodeName() string { return s.hostname }

func (snapshotStore) Shared() bool { return false }

// "kubeadm reset" leaves this folder alone.
const snapshotDir = "/var/lib/etcd-snapshots"

func (s snapshotStore) List(ctx context.Context, h runner.Reader) ([]string, error) {
	if err := s.member.Probe(ctx).Err(); err != nil {
		return nil, err
	}
	files, err := h.Output(ctx, "sh", "-c", `[ ! -d "$0" ] || find "$0/" -maxdepth 1 -name '*.db'`, snapshotDir)
	return strings.Split(files, "\n"), err
}

// The timer has no connection of ours to stream through, so it runs the etcdctl in etcd's own container.
func (s snapshotStore) Functions() (string, error) {
	err := s.etcd.Unreadable
	if !s.etcd.Member {
		err = etcd.ErrNoMember
	}
	return "folder=" + snapshotDir + " inside=" + transport.Quote(s.etcd.ContainerDataDir) + " outside=" + transport.Quote(s.etcd.DataDir) + `
pki=/etc/kubernetes/pki/etcd node=$(uname -n)
ctr() { command ctr --namespace k8s.io "$@"; }
save() {
	ids=$(ctr containers list --quiet 'labels."io.kubernetes.container.name"==etcd,labels."io.kubernetes.pod.namespace"==kube-system')
	id=$(ctr tasks list | grep -F "${ids:-none}" | sed -n 's/ .* RUNNING *$//p')
	[ -n "$id" ] || { echo 'the container of etcd is not running' >&2; return 1; }
	ctr tasks exec --exec-id "runner-snapshot-$$" "$id" etcdctl --endpoints=https://127.0.0.1:2379 --cacert="$pki/ca.crt" \
		--cert="$pki/healthcheck-client.crt" --key="$pki/healthcheck-client.key" snapshot save "$inside/.snapshot" </dev/null &&
		mkdir -p "$folder" && mv "$outside/.snapshot" "$folder/.scheduled" && mv "$folder/.scheduled" "$folder/$1-$node-$(date +%s).db"
}
list() { find "$folder/" -maxdepth 1 -name '*.db'; }
`, err
}

// The file gets its name only when it is known to be whole. The next snapshot overwrites one that never did.
const (
	receiveScript = `umask 077 && mkdir -p "$1" && cat >"$1/.partial"`
	keepScript    = `cd "$1" && sum=$(sha256sum <.partial) || exit
[ "${sum%% *}" = "$2" ] || { rm -f .partial; echo 'the snapshot on the disk is not what etcd sent' >&2; exit 1; }
sync .partial && mv .partial "$3-$(uname -n)-$(date +%s).db"`
)

func (s snapshotStore) Save(ctx context.Context, h runner.Writer, name string) error {
	content, sender := io.Pipe()
	digest, sent := sha256.New(), make(chan error, 1)
	go func() {
		sent <- s.member.Snapshot(ctx, io.MultiWriter(digest, sender))
		sender.Close()
	}()
	err := h.Do(ctx, runner.Command{Script: receiveScript, Args: []string{snapshotDir}, Stdin: content})
	content.Close()
	if err := cmp.Or(err, <-sent); err != nil {
		return err
	}
	return h.Do(ctx, runner.Command{Script: keepScript, Args: []string{snapshotDir, hex.EncodeToString(digest.Sum(nil)), name}})
}
