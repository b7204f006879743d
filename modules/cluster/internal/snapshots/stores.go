package snapshots

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"regexp"
	"strings"

	"example.com/runner/internal/transport"
	"example.com/runner/modules/cluster/internal/certs"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

var errNoEtcd = errors.New("it keeps its data elsewhere than in an etcd of its own")

// rancherStore is the etcd-snapshot command of k3s and RKE2, which honours their settings for folder and S3.
// Its subcommand delete is not used: that also removes the copy in S3.
type rancherStore struct{ binary, dataDir, node string }

func openRancherStore(ctx context.Context, server runner.Reader, in cluster.Info, givenDataDir string) (store, error) {
	if in.Unreadable != nil {
		return nil, in.Unreadable
	}
	certificate, err := hostfs.Read(cmp.Or(givenDataDir, in.DataDir)+"/agent/client-kubelet.crt").Ask(ctx, server)
	if err != nil {
		return nil, err
	}
	node := certs.RegisteredName(certificate.Content)
	if node == "" {
		if _, err := server.Var("node_name", &node); err != nil {
			return nil, err
		}
	}
	node, err = cluster.NodeName(node, server.Name())
	if in.DataDir != in.Distribution.Traits().DataDir { // the command does not read the unit's flags
		givenDataDir = cmp.Or(givenDataDir, in.DataDir)
	}
	return rancherStore{in.Binary, givenDataDir, node}, err
}

func (s rancherStore) nodeName() string { return s.node }

func (rancherStore) shared() bool { return true }

func (s rancherStore) command(args ...string) []string {
	command := append([]string{s.binary, "etcd-snapshot"}, args...)
	if s.dataDir != "" {
		command = append(command, "--data-dir="+s.dataDir)
	}
	return command
}

// A bucket that does not answer would fail the list.
func (s rancherStore) listCommand() []string { return s.command("ls", "--etcd-s3=false") }

// localSnapshot is a row of the list: the name, the location, the size and the time.
var localSnapshot = regexp.MustCompile(`(?m) file://(/.*/[^/\s]+)`)

func (s rancherStore) list(ctx context.Context, h runner.Reader) ([]string, error) {
	table, err := h.Output(ctx, s.listCommand()...)
	if err != nil && strings.Contains(err.Error(), "etcd datastore disabled") {
		return nil, errNoEtcd
	}
	var paths []string
	for _, row := range localSnapshot.FindAllStringSubmatch(table, -1) {
		paths = append(paths, row[1])
	}
	return paths, err
}

func (s rancherStore) save(ctx context.Context, h runner.Writer, name string) error {
	return h.Run(ctx, s.command("save", "--name="+name)...)
}

func (s rancherStore) functions(context.Context, runner.Reader) (string, error) {
	return "node=" + transport.Quote(s.node) + `
save() { ` + transport.Quote(s.command("save")...) + ` --name="$1"; }
list() { ` + transport.Quote(s.listCommand()...) + ` | sed -n 's|.* file://\(/.*/[^/ ]*\).*|\1|p'; }
`, nil
}

// kubeadmStore streams a snapshot from the member into a file, as kubeadm has no command for it.
type kubeadmStore struct {
	hostname string
	etcd     cluster.Etcd
}

func (s kubeadmStore) nodeName() string { return s.hostname }

func (kubeadmStore) shared() bool { return false }

// "kubeadm reset" leaves this folder alone.
const kubeadmSnapshots = "/var/lib/etcd-snapshots"

func (s kubeadmStore) list(ctx context.Context, h runner.Reader) ([]string, error) {
	member, err := etcd.Connect(ctx, h, s.etcd)
	if errors.Is(err, etcd.ErrNoMember) {
		return nil, errNoEtcd
	} else if err != nil {
		return nil, err
	}
	if err := member.Probe(ctx).Err(); err != nil {
		return nil, err
	}
	files, err := h.Output(ctx, "sh", "-c", `[ ! -d "$0" ] || find "$0/" -maxdepth 1 -name '*.db'`, kubeadmSnapshots)
	return strings.Split(files, "\n"), err
}

// The timer has no connection of ours to stream through, so it runs the etcdctl in etcd's own container.
func (s kubeadmStore) functions(context.Context, runner.Reader) (string, error) {
	err := s.etcd.Unreadable
	if !s.etcd.Member {
		err = etcd.ErrNoMember
	}
	return "folder=" + kubeadmSnapshots + " inside=" + transport.Quote(s.etcd.ContainerDataDir) + " outside=" + transport.Quote(s.etcd.DataDir) + `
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

func (s kubeadmStore) save(ctx context.Context, h runner.Writer, name string) error {
	member, err := etcd.Connect(ctx, h.Reader, s.etcd)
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
