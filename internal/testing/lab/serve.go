package lab

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

// Serve answers the hosts and this machine until the lab goes down, and returns its URL.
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
