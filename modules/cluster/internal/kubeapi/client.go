// Package kubeapi gives modules the run's one client for the Kubernetes API.
package kubeapi

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

// FieldManager owns the fields that we write, whatever the binary is called.
const FieldManager = "runner"

// Args choose the cluster, for embedding in a module's own arguments.
type Args struct {
	Kubeconfig string `yaml:"kubeconfig" doc:"A kubeconfig on the operator's machine. Default: go through a server's SSH connection, with its credentials."`
	Context    string `yaml:"context" doc:"The context in kubeconfig. Default: its current one."`
}

// Client is a connection to one cluster. It is safe for concurrent use.
type Client struct {
	kubernetes.Interface
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	config   rest.Config
}

// Connect returns the run's client for the given kubeconfig, or else for the inventory's servers.
func (a Args) Connect(ctx context.Context, h runner.Reader) (*Client, error) {
	if a.Kubeconfig == "" {
		if a.Context != "" {
			return nil, runner.Hint(fmt.Errorf("context %q is given without kubeconfig", a.Context), "name the file that has this context")
		}
		return Connect(ctx, h)
	}
	file := h.PlaybookPath(a.Kubeconfig)
	return runner.Shared(ctx, h, "kubeapi "+file+"\x00"+a.Context, func() (*Client, error) {
		client, err := fromFile(h, file, a.Context)
		return client, diag.About("kubeconfig "+file, err)
	})
}

// Connect returns the run's client for the inventory's servers, of which at least one is ready.
func Connect(ctx context.Context, h runner.Reader) (*Client, error) {
	servers, err := Servers(ctx, h)
	if err != nil {
		return nil, err
	}
	key := "kubeapi"
	for _, server := range servers {
		key += "\x00" + server.Name()
	}
	return runner.Shared(ctx, h, key, func() (*Client, error) {
		route := newFailover(servers)
		if err := route.findReady(ctx); err != nil {
			route.CloseIdleConnections()
			return nil, err
		}
		return newClient(tunnelHost, route)
	})
}

// Through returns a client of the caller's own that talks to this one server, ready or not.
func Through(ctx context.Context, server runner.Reader) (*Client, error) {
	route := newFailover([]runner.Reader{server.AsRoot()})
	if _, err := route.open(ctx, 0); err != nil {
		return nil, err
	}
	return newClient(tunnelHost, route)
}

// Local returns a client for a server's own API, with the credentials that were observed there. It keeps no connection open.
func Local(ctx context.Context, server runner.Reader, api cluster.API) (*Client, error) {
	config, err := api.Client.TLS(ctx, server)
	if err != nil {
		return nil, err
	}
	config.ServerName = CertificateName
	return newClient(api.URL, &http.Transport{DialContext: server.Dial, TLSClientConfig: config, DisableKeepAlives: true})
}

func fromFile(h runner.Reader, file, contextName string) (*Client, error) {
	loaded, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: file}).Load()
	if err != nil {
		return nil, err
	}
	maskCredentials(h, slices.Collect(maps.Values(loaded.AuthInfos))...)
	config, err := clientcmd.NewNonInteractiveClientConfig(*loaded, contextName, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) { // its own text points at an environment variable that we ignore
		return nil, runner.Hint(fmt.Errorf("it selects no cluster"), "set its current-context, or give context")
	} else if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	address, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	return newClient(address.String(), transport)
}

// client-go logs to standard error through a global logger.
var silenceKlog = sync.OnceFunc(func() { klog.SetSlogLogger(slog.New(slog.DiscardHandler)) })

func newClient(host string, transport http.RoundTripper) (*Client, error) {
	silenceKlog()
	// The server's own fairness rules limit us; the client's default would allow 5 requests a second.
	c := &Client{config: rest.Config{Host: host, Transport: transport, QPS: -1, Timeout: time.Minute,
		UserAgent: FieldManager, WarningHandler: rest.NoWarnings{}}}
	var err error
	if c.Interface, err = kubernetes.NewForConfig(c.RESTConfig()); err != nil {
		return nil, err
	}
	// These fail only for a configuration that the first refuses too.
	c.Dynamic, c.Metadata = dynamic.NewForConfigOrDie(c.RESTConfig()), metadata.NewForConfigOrDie(c.RESTConfig())
	return c, nil
}

// RESTConfig makes further clients that share this one's connections.
func (c *Client) RESTConfig() *rest.Config { return rest.CopyConfig(&c.config) }

// Close drops the connections.
func (c *Client) Close() error {
	net.CloseIdleConnectionsFor(c.config.Transport)
	return nil
}

// Connected makes a module's plan of one that needs the API from its start. It is deferred until there is a cluster.
func Connected[A interface {
	Connect(context.Context, runner.Reader) (*Client, error)
}](plan func(context.Context, runner.Reader, A, *Client) (runner.Plan, error)) func(context.Context, runner.Reader, A) (runner.Plan, error) {
	return func(ctx context.Context, h runner.Reader, a A) (runner.Plan, error) {
		client, err := a.Connect(ctx, h)
		if err != nil {
			return Defer(err)
		}
		return plan(ctx, h, a, client)
	}
}
