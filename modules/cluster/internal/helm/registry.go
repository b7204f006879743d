package helm

import (
	"context"
	"net/http"
	"strings"

	"helm.sh/helm/v4/pkg/registry"

	"example.com/runner/modules/internal/httpclient"
)

// fromRegistry pulls an OCI chart, whose digest the client verifies.
func (s Source) fromRegistry(ctx context.Context) (*Chart, error) {
	options := []registry.ClientOption{registry.ClientOptBasicAuth(s.Username, s.Password),
		registry.ClientOptHTTPClient(&http.Client{Transport: cancellable{ctx, httpclient.Retrying(httpclient.Local(httpclient.Stall)).Transport}})}
	if s.PlainHTTP {
		options = append(options, registry.ClientOptPlainHTTP())
	}
	client, err := registry.NewClient(options...)
	if err != nil {
		return nil, err
	}
	ref := strings.TrimPrefix(s.Ref, ociScheme)
	if s.name() != "" {
		if !s.exact() {
			tags, err := client.Tags(ref)
			if err != nil {
				return nil, err
			}
			newest, err := registry.GetTagMatchingVersionOrConstraint(tags, s.Version)
			if err != nil {
				return nil, s.notOffered()
			}
			s.Version = newest
		}
		ref += ":" + s.Version
	}
	pulled, err := client.Pull(ref)
	if err != nil {
		return nil, err
	}
	return LoadChart(pulled.Chart.Data)
}

// cancellable lets an interrupt reach the requests of a client that takes no context.
type cancellable struct {
	ctx  context.Context
	next http.RoundTripper
}

func (c cancellable) RoundTrip(request *http.Request) (*http.Response, error) {
	return c.next.RoundTrip(request.WithContext(c.ctx))
}
