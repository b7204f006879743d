package etcd

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func streamOf(t *testing.T, pieces [][]byte) io.Reader {
	var stream bytes.Buffer
	for _, piece := range pieces {
		if err := json.NewEncoder(&stream).Encode(map[string]any{"result": map[string]any{"blob": piece}}); err != nil {
			t.Fatal(err)
		}
	}
	return &stream
}

func TestOnlyAWholeSnapshotIsAccepted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		database := make([]byte, 1+random.IntN(300))
		for i := range database {
			database[i] = byte(random.Uint32())
		}
		digest := sha256.Sum256(database)
		pieces := append(slices.Collect(slices.Chunk(database, 1+random.IntN(64))), digest[:])
		var saved bytes.Buffer
		if err := copySnapshot(&saved, streamOf(t, pieces)); err != nil || !bytes.Equal(saved.Bytes(), slices.Concat(pieces...)) {
			t.Fatalf("a whole snapshot gave %v and %d bytes", err, saved.Len())
		}
		lost := random.IntN(len(pieces))
		if copySnapshot(io.Discard, streamOf(t, slices.Concat(pieces[:lost], pieces[lost+1:]))) == nil {
			t.Fatalf("accepted without piece %d of %d", lost, len(pieces))
		}
	}
	if err := copySnapshot(io.Discard, strings.NewReader(`{"error": {"message": "no leader"}}`)); err == nil || !strings.Contains(err.Error(), "no leader") {
		t.Errorf("got %v, want etcd's own message", err)
	}
}
