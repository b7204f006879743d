package backup

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

// Traces are what a snapshot's bytes show of its cluster. etcd stores a key and its value in one piece, uncompressed.
// Pages that it has freed count too, so a trace may be of an earlier time.
type Traces struct {
	// Members are the hosts in the etcd members' peer URLs.
	Members []string
	// BootstrapKeys are the names under which k3s and RKE2 keep their keys: the start of the token's SHA-256.
	BootstrapKeys []string
	// EncryptsSecrets means that a Secret is encrypted with a key that k3s or RKE2 made.
	EncryptsSecrets bool
}

// A record of etcd's starts with a newline, the key's length, the key and 0x10. Three numbers follow, and then the value.
var (
	memberTrace    = regexp.MustCompile(`^"peerURLs":\["https?://(\[[0-9a-fA-F:.]+\]|[^":/]+):`)
	bootstrapTrace = regexp.MustCompile(`^\n\x17/bootstrap/([0-9a-f]{12})\x10`)
	secretTrace    = regexp.MustCompile(`^/registry/secrets/[-a-z0-9./]+\x10(?s:.{6,40}?)k8s:enc:(aescbc:v1:aescbckey|secretbox:v1:secretboxkey)`)
)

const (
	traceChunk   = 1 << 20
	longestTrace = 1 << 9
)

// ReadTraces goes through a snapshot once.
func ReadTraces(snapshot io.ReaderAt) (Traces, error) {
	var t Traces
	buffer := make([]byte, traceChunk+longestTrace)
	for offset := int64(0); ; offset += traceChunk {
		size, err := snapshot.ReadAt(buffer, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return t, err
		}
		chunk := buffer[:size]
		t.Members = appendTraces(t.Members, chunk, `"peerURLs":`, memberTrace)
		t.BootstrapKeys = appendTraces(t.BootstrapKeys, chunk, "\n\x17/bootstrap/", bootstrapTrace)
		t.EncryptsSecrets = t.EncryptsSecrets || len(appendTraces(nil, chunk, "/registry/secrets/", secretTrace)) > 0
		if size < len(buffer) {
			return t, nil
		}
	}
}

// appendTraces tries the pattern only where start is, since a regular expression is slow over gigabytes.
func appendTraces(found []string, chunk []byte, start string, pattern *regexp.Regexp) []string {
	for {
		at := bytes.Index(chunk, []byte(start))
		if at < 0 {
			return found
		}
		if match := pattern.FindSubmatch(chunk[at:min(at+longestTrace, len(chunk))]); match != nil {
			if text := strings.Trim(string(match[1]), "[]"); !slices.Contains(found, text) {
				found = append(found, text)
			}
		}
		chunk = chunk[at+len(start):]
	}
}
