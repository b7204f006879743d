package etcd

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Snapshot writes the member's database to w, in the form that etcdutl restores.
func (c *Client) Snapshot(ctx context.Context, w io.Writer) error {
	stream, err := c.open(ctx, "/v3/maintenance/snapshot", struct{}{})
	if err != nil {
		return err
	}
	defer stream.Close()
	return copySnapshot(w, stream)
}

// copySnapshot fails unless the last piece is the SHA-256 of all before it, which is how etcd ends a snapshot.
func copySnapshot(w io.Writer, stream io.Reader) error {
	digest := sha256.New()
	var last []byte
	for decoder := json.NewDecoder(stream); ; {
		var piece struct {
			Result struct{ Blob []byte }
			Error  *struct{ Message string }
		}
		switch err := decoder.Decode(&piece); {
		case errors.Is(err, io.EOF) && bytes.Equal(last, digest.Sum(nil)):
			return nil
		case errors.Is(err, io.EOF):
			return errors.New("the snapshot does not end with its checksum")
		case err != nil:
			return fmt.Errorf("read the snapshot: %w", err)
		case piece.Error != nil:
			return fmt.Errorf("etcd broke off the snapshot: %s", piece.Error.Message)
		}
		digest.Write(last)
		last = piece.Result.Blob
		if _, err := w.Write(last); err != nil {
			return err
		}
	}
}
