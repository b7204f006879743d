package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
)

// ErrUnready is in the chain of the error for an API that answers, but fails checks of its own.
var ErrUnready = errors.New("is not ready")

// CheckReady asks the client's server, which has this name, whether it is ready.
func (c *Client) CheckReady(ctx context.Context, server string) error {
	answer, err := c.Discovery().RESTClient().Get().AbsPath("/readyz").DoRaw(ctx)
	if failed := cluster.FailedChecks(string(answer)); len(failed) > 0 {
		return fmt.Errorf("the API on %s %w: %s failed", server, ErrUnready, strings.Join(failed, ", "))
	}
	return Explain(err, "ask whether the API on %s is ready", server)
}
