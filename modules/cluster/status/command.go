// Package status is the part of a cluster's status that the command line needs.
package status

import (
	"context"
	"io"

	"example.com/runner/modules/cluster/internal/status"
	"example.com/runner/runner"
)

// Request is the flags of runner status.
type Request = status.Request

// Show is runner status, and returns its exit status. options needs a Vault, which masks the secrets.
func Show(ctx context.Context, w io.Writer, options runner.Options, request Request) (int, error) {
	return status.Show(ctx, w, options, request)
}
