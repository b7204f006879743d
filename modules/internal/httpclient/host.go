package httpclient

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"example.com/runner/runner"
)

// HostOptions shape the requests that start at a host.
type HostOptions struct {
	// Stall is how long to wait without a byte.
	Stall   time.Duration
	NoProxy bool
	// Socket, if set, is a Unix socket that takes every request.
	Socket string
	// TLS may be nil. Without RootCAs, the host's authorities are trusted, or the operator's if it has none.
	TLS *tls.Config
	// Environment is laid over the task's, for its proxies. Authorities, in PEM, are trusted besides the host's.
	Environment map[string]string
	Authorities []string
}

// OnHost makes requests through the host's connection, with the proxies in the task's environment.
func OnHost(h runner.Reader, options HostOptions) *http.Client {
	return &http.Client{Transport: &hostTransport{h: h, options: options, byScheme: map[string]http.RoundTripper{}}}
}

// hostTransport asks the host for its settings on first use, and for its authorities only for https.
type hostTransport struct {
	h        runner.Reader
	options  HostOptions
	mu       sync.Mutex
	byScheme map[string]http.RoundTripper
}

func (t *hostTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	next, err := t.forScheme(request.Context(), request.URL.Scheme)
	if err != nil {
		return nil, err
	}
	return next.RoundTrip(request)
}

const settingsScript = `printf '%s\0' "${http_proxy:-$HTTP_PROXY}" "${https_proxy:-$HTTPS_PROXY}" "${no_proxy:-$NO_PROXY}"
[ "$1" = authorities ] || exit 0
for bundle in "$SSL_CERT_FILE" /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem /etc/ssl/cert.pem; do
	[ -f "$bundle" ] && exec cat <"$bundle"
done
exit 0`

func (t *hostTransport) forScheme(ctx context.Context, scheme string) (http.RoundTripper, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if made := t.byScheme[scheme]; made != nil {
		return made, nil
	}
	config := &tls.Config{}
	if t.options.TLS != nil {
		config = t.options.TLS.Clone()
	}
	command := runner.Command{Script: settingsScript, Args: []string{"proxies"}, Env: t.options.Environment}
	if scheme == "https" && config.RootCAs == nil && !config.InsecureSkipVerify {
		command.Args = []string{"authorities"}
	}
	result, err := t.h.Read(ctx, command)
	if err != nil {
		return nil, err
	}
	settings := strings.SplitN(result.Stdout, "\x00", 4)
	if result.Exit != 0 || len(settings) != 4 {
		return nil, fmt.Errorf("read the host's proxies and certificate authorities: %s", strings.TrimSpace(result.Stderr))
	}
	if pool := x509.NewCertPool(); pool.AppendCertsFromPEM([]byte(settings[3])) {
		config.RootCAs = pool
	}
	if len(t.options.Authorities) > 0 {
		config.RootCAs = withAuthorities(config.RootCAs, t.options.Authorities...)
	}
	proxies := &httpproxy.Config{}
	if !t.options.NoProxy && t.options.Socket == "" {
		proxies = &httpproxy.Config{HTTPProxy: settings[0], HTTPSProxy: settings[1], NoProxy: settings[2]}
	}
	transport := newTransport(proxies)
	transport.DialContext, transport.TLSClientConfig = t.h.Dial, config
	if socket := t.options.Socket; socket != "" {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return t.h.Dial(ctx, "unix", socket) }
	}
	t.byScheme[scheme] = stallGuard{transport, t.options.Stall}
	return t.byScheme[scheme], nil
}
