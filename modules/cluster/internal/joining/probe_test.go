package joining

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"example.com/runner/modules/cluster/internal/ports"
)

func TestProbe(t *testing.T) {
	handler := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a probe sent a request") })
	secured, plain, closed := httptest.NewUnstartedServer(handler), httptest.NewServer(handler), httptest.NewServer(handler)
	secured.Config.ErrorLog = log.New(io.Discard, "", 0)
	secured.StartTLS()
	defer secured.Close()
	defer plain.Close()
	closed.Close()
	key, template := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), &x509.Certificate{SerialNumber: big.NewInt(1), IsCA: true, BasicConstraintsValid: true}
	other, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	ours, theirs := caPEM(string(secured.Certificate().Raw)), caPEM(string(other))
	for name, c := range map[string]struct {
		server            *httptest.Server
		address, caPEM    string
		verdict           ports.Verdict
		foreign, misnamed bool
	}{
		"ours":       {secured, "127.0.0.1:6443", ours, ports.Open, false, false},
		"theirs":     {secured, "127.0.0.1:6443", theirs, ports.Open, true, false},
		"other name": {secured, "api.invalid:6443", ours, ports.Open, false, true},
		"no TLS":     {plain, "127.0.0.1:6443", ours, ports.Unchecked, false, false},
		"only TCP":   {plain, "127.0.0.1:2379", "", ports.Open, false, false},
		"closed":     {closed, "127.0.0.1:6443", ours, ports.Refused, false, false},
	} {
		p := Probe{Address: c.address, CA: c.caPEM}
		p.Try(t.Context(), func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, c.server.Listener.Addr().String())
		})
		if p.Verdict != c.verdict || p.Foreign != c.foreign || p.Misnamed != c.misnamed {
			t.Errorf("%s: got verdict %d (%s), foreign %t, misnamed %t", name, p.Verdict, p.Reason, p.Foreign, p.Misnamed)
		}
	}
}

func TestAProbeThatRunsOutOfTheDeadlineBlamesNoFirewall(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	p := Probe{Address: "127.0.0.1:6443"}
	p.Try(ctx, func(ctx context.Context, _, _ string) (net.Conn, error) { return nil, ctx.Err() })
	if p.Verdict != ports.Unchecked {
		t.Errorf("got %+v", p)
	}
}
