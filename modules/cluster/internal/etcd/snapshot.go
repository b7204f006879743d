package etcd

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// Snapshot writes the member's database to w, in the form that etcdutl restores.
func (e Endpoint) Snapshot(ctx context.Context, w io.Writer) error {
	err := e.call(ctx, func(client *clientv3.Client) error {
		response, err := client.SnapshotWithVersion(ctx)
		if err != nil {
			return err
		}
		defer response.Snapshot.Close()
		return copySnapshot(w, response.Snapshot)
	})
	if err != nil {
		return fmt.Errorf("read a snapshot from etcd: %w", err)
	}
	return nil
}

// copySnapshot fails unless the stream ends with the SHA-256 of all before it, which is how etcd ends a snapshot.
func copySnapshot(w io.Writer, stream io.Reader) error {
	digest := sha256.New()
	var tail bytes.Buffer
	for {
		_, err := io.CopyN(io.MultiWriter(w, &tail), stream, 1<<20)
		digest.Write(tail.Next(max(0, tail.Len()-sha256.Size)))
		switch {
		case errors.Is(err, io.EOF) && bytes.Equal(tail.Bytes(), digest.Sum(nil)):
			return nil
		case errors.Is(err, io.EOF):
			return errors.New("it does not end with its checksum")
		case err != nil:
			return err
		}
	}
}
