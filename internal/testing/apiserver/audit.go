package apiserver

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A request is logged before it is handled, so the log is complete when its client has an answer.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete, Panic]
rules: [{level: Metadata, users: [admin, ` + restrictedUser + `]}]
`

// Audit is what the program under test asks of the server from one moment on.
type Audit struct {
	file  string
	start int
}

// Audit starts to listen.
func (s *Server) Audit(t testing.TB) Audit {
	t.Helper()
	file := filepath.Join(s.dir, "audit.log")
	log, err := os.ReadFile(file)
	must(t, err)
	return Audit{file, len(log)}
}

// Requests lists the requests for objects, such as "list nodes" and "patch nodes/w1". Dry runs are
// left out, except those of a deletion, whose options the log does not show.
func (a Audit) Requests(t testing.TB) []string {
	t.Helper()
	log, err := os.ReadFile(a.file)
	must(t, err)
	var requests []string
	for line := range bytes.Lines(log[a.start:]) {
		var entry struct {
			Verb, RequestURI string
			ObjectRef        *struct{ Resource, Name string }
		}
		must(t, json.Unmarshal(line, &entry))
		if entry.ObjectRef != nil && !strings.Contains(entry.RequestURI, "dryRun=All") {
			requests = append(requests, strings.TrimSuffix(entry.Verb+" "+entry.ObjectRef.Resource+"/"+entry.ObjectRef.Name, "/"))
		}
	}
	return requests
}

// Writes is Requests without the reads.
func (a Audit) Writes(t testing.TB) []string {
	t.Helper()
	return slices.DeleteFunc(a.Requests(t), func(request string) bool {
		verb, _, _ := strings.Cut(request, " ")
		return verb == "get" || verb == "list" || verb == "watch"
	})
}

// WantNoWrites fails the test if a write was as much as tried.
func (a Audit) WantNoWrites(t testing.TB) {
	t.Helper()
	if writes := a.Writes(t); len(writes) > 0 {
		t.Fatalf("want the cluster left alone, got %q", writes)
	}
}
