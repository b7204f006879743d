// Package sleep waits without outliving a context.
package sleep

import (
	"context"
	"time"
)

// For returns the context's cause if that ends first.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
