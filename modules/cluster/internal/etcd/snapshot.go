package etcd

import (
	"context"
	"fmt"
	"io"

	clientv3 "go.etcd.io/etcd/client/v3"

	"example.com/runner/modules/cluster/internal/backup"
)

// Snapshot writes the member's database to w, in the form that etcdutl restores.
func (e Endpoint) Snapshot(ctx context.Context, w io.Writer) error {
	err := e.call(ctx, func(client *clientv3.Client) error {
		response, err := client.SnapshotWithVersion(ctx)
		if err != nil {
			return err
		}
		defer response.Snapshot.Close()
		return backup.CopySnapshot(w, response.Snapshot)
	})
	if err != nil {
		return fmt.Errorf("read a snapshot from etcd: %w", err)
	}
	return nil
}
