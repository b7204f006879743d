package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// ErrUnready is in the chain of the error for an API that answers, but fails checks of its own.
var ErrUnready = errors.New("is not ready")

// The answer of /readyz lists some thirty checks.
var failedCheck = regexp.MustCompile(`\[-\](\S+) failed`)

// CheckReady asks the API at an address whether it is ready, which includes a read from etcd. server is its host's name.
func CheckReady(ctx context.Context, server, address string, transport http.RoundTripper) error {
	silenceKlog()
	client, err := discovery.NewDiscoveryClientForConfig(&rest.Config{Host: address, Transport: transport, UserAgent: FieldManager})
	if err != nil {
		return err
	}
	answer, err := client.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).DoRaw(ctx)
	if lost, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("the API on %s does not answer: %w", server, lost.Err)
	}
	// Any account may read /readyz once the roles are loaded, so a 403 means that the server is still starting.
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || refusal.Status().Code < http.StatusInternalServerError && !apierrors.IsForbidden(err) {
		return Explain(err, "ask whether the API on %s is ready", server)
	}
	failed := lists.Map(failedCheck.FindAllSubmatch(answer, -1), func(match [][]byte) string { return string(match[1]) })
	if len(failed) == 0 {
		return fmt.Errorf("the API on %s %w: /readyz answers %d", server, ErrUnready, refusal.Status().Code)
	}
	return fmt.Errorf("the API on %s %w: %s failed", server, ErrUnready, strings.Join(failed, ", "))
}

// CheckReady asks the client's own server, which has this name.
func (c *Client) CheckReady(ctx context.Context, server string) error {
	return CheckReady(ctx, server, c.config.Host, c.config.Transport)
}

// ThroughReady is Through for a server that must be ready.
func ThroughReady(ctx context.Context, server runner.Reader) (*Client, error) {
	api, err := Through(ctx, server)
	if err != nil {
		return nil, err
	}
	if err := api.CheckReady(ctx, server.Name()); err != nil {
		return nil, errors.Join(err, api.Close())
	}
	return api, nil
}
