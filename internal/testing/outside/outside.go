// Package outside is a stand-in for the internet: a mirror and a registry with certificates from a
// private authority, behind an HTTP proxy that wants a password. It passes no request on.
package outside

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

const (
	// These names resolve nowhere, so only the proxy leads to them.
	MirrorHost   = "mirror.invalid"
	RegistryHost = "registry.invalid"
	MirrorURL    = "https://" + MirrorHost

	// Password is the proxy's. Its signs need quoting in a URL, a shell and a unit.
	Password = "hush'$x y@hush"
	user     = "someone"
)

// Fault may answer a request to a site in its place, and then returns true.
type Fault func(w http.ResponseWriter, r *http.Request) bool

// World is the proxy's handler, with all that is behind it.
type World struct {
	// Mirror is the folder that MirrorURL serves.
	Mirror   string
	Registry *Registry
	// Authority is the file with the certificate that signed the sites'.
	Authority string

	sites    *httptest.Server
	mu       sync.Mutex
	requests []string
	fault    Fault
	stable   string
}

// New serves a folder as the mirror, and an empty registry.
func New(t testing.TB, mirror string) *World {
	t.Helper()
	w := &World{Mirror: mirror, Registry: newRegistry(), Authority: filepath.Join(t.TempDir(), "authority.pem")}
	w.sites = httptest.NewUnstartedServer(http.HandlerFunc(w.serveSite))
	w.sites.Config.ErrorLog = log.New(io.Discard, "", 0) // tests refuse its certificate on purpose
	w.sites.TLS = &tls.Config{Certificates: []tls.Certificate{issue(t, w.Authority)}}
	w.sites.StartTLS()
	t.Cleanup(func() {
		w.sites.CloseClientConnections()
		w.sites.Close()
	})
	return w
}

// issue writes a new authority's certificate to a file, and returns the one that it gave the sites.
func issue(t testing.TB, authorityFile string) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	from, until := time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	authority := &x509.Certificate{Subject: pkix.Name{CommonName: "test authority"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	root, err := x509.CreateCertificate(rand.Reader, authority, authority, key.Public(), key)
	must(t, err)
	must(t, os.WriteFile(authorityFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root}), 0o644))
	siteKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	site, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{Subject: pkix.Name{CommonName: MirrorHost}, NotBefore: from, NotAfter: until,
		DNSNames: []string{MirrorHost, RegistryHost}}, authority, siteKey.Public(), key)
	must(t, err)
	return tls.Certificate{Certificate: [][]byte{site}, PrivateKey: siteKey}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Login adds the proxy's credentials to the URL at which a World is served.
func Login(proxy string) string {
	address, _ := url.Parse(proxy) // a test server's own
	address.User = url.UserPassword(user, Password)
	return address.String()
}

// Environment makes a program use the World that is served at a URL.
func (w *World) Environment(proxy string) []string {
	return []string{"http_proxy=" + Login(proxy), "https_proxy=" + Login(proxy), "SSL_CERT_FILE=" + w.Authority}
}

// SetFault replaces the fault, which may be nil.
func (w *World) SetFault(fault Fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fault = fault
}

// Take returns what the proxy and the sites were asked since its last call, as "METHOD HOST/PATH [RANGE]".
func (w *World) Take() (requests []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	requests, w.requests = w.requests, nil
	return requests
}

func (w *World) note(r *http.Request) Fault {
	w.mu.Lock()
	defer w.mu.Unlock()
	line := r.Method + " " + r.Host + r.URL.Path
	if part := r.Header.Get("Range"); part != "" {
		line += " " + part
	}
	w.requests = append(w.requests, line)
	return w.fault
}

func (w *World) serveSite(answer http.ResponseWriter, r *http.Request) {
	switch fault := w.note(r); {
	case fault != nil && fault(answer, r):
	case r.Host == RegistryHost:
		w.Registry.ServeHTTP(answer, r)
	case r.URL.Path == "/channels/stable":
		w.serveStable(answer, r)
	default:
		http.FileServer(http.Dir(w.Mirror)).ServeHTTP(answer, r)
	}
}

func (w *World) ServeHTTP(answer http.ResponseWriter, r *http.Request) {
	loggedIn := r.Header.Get("Proxy-Authorization") == "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+Password))
	if loggedIn && r.Host == MirrorHost {
		w.serveSite(answer, r)
		return
	}
	switch w.note(r); {
	case !loggedIn:
		answer.Header().Set("Proxy-Authenticate", `Basic realm="proxy"`)
		answer.WriteHeader(http.StatusProxyAuthRequired)
	case r.Method == http.MethodConnect && (r.Host == MirrorHost+":443" || r.Host == RegistryHost+":443"):
		w.tunnel(answer)
	default:
		answer.WriteHeader(http.StatusForbidden)
	}
}

func (w *World) tunnel(answer http.ResponseWriter) {
	site, err := net.Dial("tcp", w.sites.Listener.Addr().String())
	if err != nil {
		answer.WriteHeader(http.StatusBadGateway)
		return
	}
	defer site.Close()
	client, buffered, err := http.NewResponseController(answer).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	// A failure on either side ends both, which is all that a proxy can do.
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(site, buffered)
		site.Close()
	}()
	_, _ = io.Copy(client, site)
}
