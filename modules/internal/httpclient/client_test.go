package httpclient

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func read(t *testing.T, client *http.Client, address string) (string, error) {
	body, err := Get(t.Context(), client, address)
	if err != nil {
		return "", err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	return string(data), err
}

func TestASilentServerIsGivenUp(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/midway" {
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	}))
	defer server.Close()
	for _, path := range []string{"/at-once", "/midway"} {
		if _, err := read(t, Local(200*time.Millisecond), server.URL+path); err == nil || !strings.Contains(err.Error(), "nothing arrived for 200ms") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestTheProxyIsUsed(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) }))
	defer proxy.Close()
	for name, text := range map[string]string{"HTTP_PROXY": proxy.URL, "http_proxy": proxy.URL, "NO_PROXY": "", "no_proxy": ""} {
		t.Setenv(name, text)
	}
	if got, err := read(t, Local(time.Minute), "http://mirror.invalid/file"); got != "http://mirror.invalid/file" {
		t.Errorf("got %q, %v", got, err)
	}
}
