package kubeapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"example.com/runner/internal/sleep"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

const (
	// tunnelHost stands in requests for whichever server takes them.
	tunnelHost = "https://" + CertificateName
	// serverTimeout is how long a server gets to accept a connection, or to become ready once it answers.
	serverTimeout = 20 * time.Second
)

// failover sends requests to the server that last worked, and to the others when it does not.
type failover struct {
	servers []runner.Reader
	current atomic.Int32

	mu      sync.Mutex
	tunnels map[int]*tunnel
	ca      []byte // of the first server that was opened
}

// tunnel is the API of one server, through its SSH connection.
type tunnel struct {
	server, address string
	transport       http.RoundTripper
}

// dialError means that nothing was carried out, so that any request may go elsewhere.
type dialError struct{ error }

func (e dialError) Unwrap() error { return e.error }

func newFailover(servers []runner.Reader) *failover {
	return &failover{servers: servers, tunnels: map[int]*tunnel{}}
}

func (f *failover) open(ctx context.Context, i int) (*tunnel, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if t := f.tunnels[i]; t != nil {
		return t, nil
	}
	server := f.servers[i]
	admin, err := ReadAdmin(ctx, server)
	if err != nil {
		return nil, err
	}
	if f.ca == nil {
		f.ca = admin.CA
	} else if !bytes.Equal(f.ca, admin.CA) {
		return nil, fmt.Errorf("%s: it has another certificate authority than the other servers, so it belongs to another cluster", server.Name())
	}
	t := &tunnel{server: server.Name(), address: admin.Endpoint.HostPort(cluster.APIPort)}
	t.transport, err = rest.TransportFor(&rest.Config{
		BearerToken: admin.User.Token,
		TLSClientConfig: rest.TLSClientConfig{ServerName: CertificateName, CAData: admin.CA,
			CertData: admin.User.ClientCertificateData, KeyData: admin.User.ClientKeyData},
		Proxy: func(*http.Request) (*url.URL, error) { return nil, nil }, // the operator's proxy is not the server's
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, serverTimeout)
			defer cancel()
			conn, err := server.Dial(ctx, network, address)
			if err != nil {
				return nil, dialError{err}
			}
			return conn, nil
		},
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", server.Name(), err)
	}
	f.tunnels[i] = t
	return t, nil
}

func (t *tunnel) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Host, request.Host = t.address, ""
	return t.transport.RoundTrip(request)
}

// try believes a 403 only from a server that is ready: until it has loaded its roles, it denies everything.
func (t *tunnel) try(request *http.Request, body []byte) (*http.Response, error) {
	for retried := false; ; retried = true {
		attempt := *request
		if len(body) > 0 {
			attempt.Body = io.NopCloser(bytes.NewReader(body))
		}
		response, err := t.RoundTrip(&attempt)
		if err != nil || response.StatusCode != http.StatusForbidden || retried {
			return response, err
		}
		response.Body.Close()
		if err := t.ready(request.Context()); err != nil {
			return nil, dialError{fmt.Errorf("it denied the request and is not ready: %w", err)}
		}
	}
}

// RoundTrip tries each server once. A write that may have arrived is never sent again.
func (f *failover) RoundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		defer request.Body.Close()
		var err error
		if body, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
	}
	var failures []string
	for step, first := 0, int(f.current.Load()); step < len(f.servers); step++ {
		i := (first + step) % len(f.servers)
		t, err := f.open(request.Context(), i)
		if err != nil {
			failures = append(failures, err.Error())
			continue
		}
		response, err := t.try(request, body)
		if err == nil {
			f.current.Store(int32(i))
			return response, nil
		} else if len(f.servers) == 1 && errors.Is(err, runner.ErrForwardingDenied) {
			return nil, err
		}
		failures = append(failures, fmt.Sprintf("%s: %v", f.servers[i].Name(), err))
		f.current.Store(int32((i + 1) % len(f.servers)))
		if _, unsent := errors.AsType[dialError](err); request.Context().Err() != nil || !unsent && request.Method != http.MethodGet {
			break
		}
	}
	return nil, fmt.Errorf("lost the connection to the Kubernetes API: %s", strings.Join(failures, "; "))
}

// findReady settles on the first ready server, and waits a little only for those that are starting.
func (f *failover) findReady(ctx context.Context) error {
	for deadline := time.Now().Add(serverTimeout); ; {
		var failures []string
		blank, down, starting := 0, 0, false
		for i := range f.servers {
			t, err := f.open(ctx, i)
			if errors.Is(err, ErrNoCluster) {
				blank++
			}
			if err != nil {
				failures = append(failures, err.Error())
				continue
			}
			if err = t.ready(ctx); err == nil {
				f.current.Store(int32(i))
				return nil
			}
			down, starting = down+1, starting || errors.Is(err, ErrUnready)
			failures = append(failures, err.Error())
		}
		causes := strings.Join(failures, "; ")
		switch {
		case blank == len(f.servers):
			return runner.Hint(ErrNoCluster, "install the servers first")
		case down == 0:
			return runner.Hint(fmt.Errorf("cannot tell whether there is a cluster: %s", causes), "every server must allow SSH and sudo, until one with Kubernetes is found")
		case !starting || time.Now().After(deadline):
			return runner.Hint(fmt.Errorf("%w: %s", ErrDown, causes), "look at the service's journal on the servers; their sshd must also allow TCP forwarding")
		}
		runner.Progress(ctx, "waiting for the Kubernetes API: %s", causes)
		if err := sleep.For(ctx, time.Second); err != nil {
			return err
		}
	}
}

// ready leaves a refusal, such as a 401, for the real request to report.
func (t *tunnel) ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	err := CheckReady(ctx, t.server, tunnelHost, t)
	if _, refused := errors.AsType[*apierrors.StatusError](err); refused {
		return nil
	}
	return err
}

// CloseIdleConnections is the name that client-go looks for.
func (f *failover) CloseIdleConnections() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, t := range f.tunnels {
		utilnet.CloseIdleConnectionsFor(t.transport)
	}
}
