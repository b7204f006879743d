package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"example.com/runner/modules/host/internal/web"
	"example.com/runner/runner/playtest"
)

func TestABusyServerIsAskedAgain(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) < 3 {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	for task, want := range map[string]int32{
		"uri: {url: %s, method: POST, body: hello}":            3,
		"get_url: {url: %s, dest: '{{ playbook_dir }}/saved'}": 3,
		"uri: {url: %s, status_code: 503}":                     1,
	} {
		requests.Store(0)
		playtest.Local(t, web.Modules()...).Run(playtest.Tasks("- " + fmt.Sprintf(task, "'"+server.URL+"'"))).WantOK()
		if requests.Load() != want {
			t.Errorf("%s: %d requests, want %d", task, requests.Load(), want)
		}
	}
}
