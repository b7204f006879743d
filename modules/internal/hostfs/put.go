package hostfs

import (
	"context"

	compose "example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

// Put is Ensure for a change that is being applied: it makes the files so at once.
func Put(ctx context.Context, h runner.Writer, wants ...Want) error {
	changes, err := Ensure(ctx, h.Reader, wants...)
	if err != nil {
		return err
	}
	return compose.Apply(ctx, h, changes...)
}
