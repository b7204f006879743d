package artifact

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"example.com/runner/modules/internal/hostfs"
)

// moodyServer answers each request in the next of its ways, and properly once it has none left.
type moodyServer struct {
	content []byte
	ways    []string
}

func (s *moodyServer) Do(request *http.Request) (*http.Response, error) {
	way, content, answer := "", s.content, httptest.NewRecorder()
	if len(s.ways) > 0 {
		way, s.ways = s.ways[0], s.ways[1:]
	}
	switch way {
	case "no ranges":
		request.Header.Del("Range")
	case "other content":
		content = bytes.Repeat([]byte("?"), len(content))
	case "down":
		answer.WriteHeader(http.StatusBadGateway)
	}
	http.ServeContent(answer, request, "", time.Time{}, bytes.NewReader(content))
	response := answer.Result()
	if way == "cut" {
		response.Body = io.NopCloser(io.MultiReader(io.LimitReader(response.Body, 7), brokenReader{}))
	}
	return response, nil
}

type brokenReader struct{}

func (brokenReader) Read([]byte) (int, error) { return 0, io.ErrUnexpectedEOF }

func TestResumeSucceedsOnlyWithTheRightFile(t *testing.T) {
	partial := filepath.Join(t.TempDir(), "partial")
	synctest.Test(t, func(t *testing.T) {
		r, failures := rand.New(rand.NewPCG(5, 6)), 0
		for range 150 {
			content := make([]byte, 20+r.IntN(100))
			for i := range content {
				content[i] = byte(r.Uint32())
			}
			left := [][]byte{nil, content, content[:r.IntN(len(content))], []byte("something else"), slices.Concat(content, []byte("more"))}[r.IntN(5)]
			if err := os.WriteFile(partial, left, 0o644); err != nil {
				t.Fatal(err)
			}
			server := &moodyServer{content: content}
			for range r.IntN(5) {
				server.ways = append(server.ways, []string{"no ranges", "other content", "down", "cut"}[r.IntN(4)])
			}
			ways := slices.Clone(server.ways)
			for {
				behaves := len(server.ways) == 0
				err := Resume(t.Context(), server, "http://127.0.0.1/file", hostfs.SHA256.Sum(string(content)), partial)
				if have, _ := os.ReadFile(partial); err == nil && !bytes.Equal(have, content) || err != nil && behaves {
					t.Fatalf("from %d bytes, after %q: %v, with %d of %d bytes", len(left), ways, err, len(have), len(content))
				} else if err == nil {
					break
				}
				failures++
			}
		}
		if failures < 10 {
			t.Errorf("only %d downloads failed", failures)
		}
	})
}
