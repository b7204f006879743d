package lab

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

// ServeDir serves a folder to the hosts and to this machine until the lab goes down, and returns its URL.
func (l *Lab) ServeDir(t testing.TB, dir string) string {
	t.Helper()
	return l.Serve(t, http.FileServer(http.Dir(dir)))
}

// Serve is ServeDir for any handler.
func (l *Lab) Serve(t testing.TB, handler http.Handler) string {
	t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(l.Address, "0"))
	if err != nil {
		t.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	l.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}
