package backup

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"
)

func TestOnlyAWholeSnapshotIsAccepted(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	random := rand.New(source)
	for i := range 200 {
		database := make([]byte, 1+random.IntN(300))
		if i < 8 { // the checksum lies across the end of a buffer, or beside it
			database = make([]byte, 1<<20-8*i)
		}
		if _, err := source.Read(database); err != nil {
			t.Fatal(err)
		}
		digest := sha256.Sum256(database)
		whole := slices.Concat(database, digest[:])
		var saved bytes.Buffer
		if err := CopySnapshot(&saved, iotest.HalfReader(bytes.NewReader(whole))); err != nil || !bytes.Equal(saved.Bytes(), whole) {
			t.Fatalf("a whole snapshot gave %v and %d of %d bytes", err, saved.Len(), len(whole))
		}
		from := random.IntN(len(whole))
		to := min(len(whole), from+1+random.IntN(64))
		if CopySnapshot(io.Discard, bytes.NewReader(slices.Concat(whole[:from], whole[to:]))) == nil {
			t.Fatalf("accepted without bytes %d to %d of %d", from, to, len(whole))
		}
	}
	cause := errors.New("no leader")
	if err := CopySnapshot(io.Discard, iotest.ErrReader(cause)); !errors.Is(err, cause) {
		t.Errorf("got %v, want etcd's own message", err)
	}
}
