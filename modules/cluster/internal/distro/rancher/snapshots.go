package rancher

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"example.com/runner/internal/transport"
	"example.com/runner/modules/cluster/internal/certs"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// snapshotStore is the etcd-snapshot command of k3s and RKE2, which honours their settings for folder and S3.
// Its subcommand delete is not used: that also removes the copy in S3.
type snapshotStore struct{ binary, dataDir, node string }

// Snapshots implements cluster.Node.
func (o *host) Snapshots(ctx context.Context, h runner.Reader, dataDir string) (cluster.SnapshotStore, error) {
	certificate, err := hostfs.Read(cmp.Or(dataDir, o.dataDir)+"/agent/client-kubelet.crt").Ask(ctx, h)
	if err := cmp.Or(o.Info().Unreadable, err); err != nil {
		return nil, err
	}
	if o.dataDir != o.product.traits.DataDir { // the command does not read the unit's flags
		dataDir = cmp.Or(dataDir, o.dataDir)
	}
	node := certs.RegisteredName(certificate.Content)
	if node == "" {
		node, err = cluster.NodeNameOf(h)
	}
	return snapshotStore{o.binary, dataDir, node}, err
}

func (s snapshotStore) NodeName() string { return s.node }

func (snapshotStore) Shared() bool { return true }

func (s snapshotStore) command(args ...string) []string {
	command := append([]string{s.binary, "etcd-snapshot"}, args...)
	if s.dataDir != "" {
		command = append(command, "--data-dir="+s.dataDir)
	}
	return command
}

// A bucket that does not answer would fail the list.
func (s snapshotStore) listCommand() []string { return s.command("ls", "--etcd-s3=false") }

// localSnapshot is a row of the list: the name, the location, the size and the time.
var localSnapshot = regexp.MustCompile(`(?m) file://(/.*/[^/\s]+)`)

func (s snapshotStore) List(ctx context.Context, h runner.Reader) ([]string, error) {
	table, err := h.Output(ctx, s.listCommand()...)
	if err != nil && strings.Contains(err.Error(), "etcd datastore disabled") {
		return nil, cluster.ErrNoEtcd
	}
	return lists.Map(localSnapshot.FindAllStringSubmatch(table, -1), func(row []string) string { return row[1] }), err
}

func (s snapshotStore) Save(ctx context.Context, h runner.Writer, name string) error {
	return h.Run(ctx, s.command("save", "--name="+name)...)
}

func (s snapshotStore) Functions() (string, error) {
	return "node=" + transport.Quote(s.node) + `
save() { ` + transport.Quote(s.command("save")...) + ` --name="$1"; }
list() { ` + transport.Quote(s.listCommand()...) + ` | sed -n 's|.* file://\(/.*/[^/ ]*\).*|\1|p'; }
`, nil
}
