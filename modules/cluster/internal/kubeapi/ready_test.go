package kubeapi

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAnUnreadyServerIsDescribedByItsFailedChecks(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "[+]ping ok\n[-]etcd failed: reason withheld\n[-]poststarthook/rbac failed: reason withheld\nreadyz check failed", http.StatusInternalServerError)
	}))
	client, err := newClient(server.URL, http.DefaultTransport)
	if err != nil {
		t.Fatal(err)
	}
	const want = "the API on cp1 is not ready: etcd, poststarthook/rbac failed"
	if err := client.CheckReady(t.Context(), "cp1"); !errors.Is(err, ErrUnready) || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
	server.Close()
	if err := client.CheckReady(t.Context(), "cp1"); err == nil || errors.Is(err, ErrUnready) {
		t.Errorf("a server that is gone gives %v", err)
	}
}
