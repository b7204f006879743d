package packages

import (
	"context"
	"errors"
	"strings"
	"time"

	"example.com/runner/runner"
)

// UpdateIndex refreshes apt's index. It tries again because apt-get does not wait for the lock on its lists.
func UpdateIndex(ctx context.Context, h runner.Writer, tries int) error {
	update := Apt.Command("update")
	for try := 1; ; try++ {
		runner.Progress(ctx, "refreshing the package index")
		result, err := h.Exec(ctx, update)
		if err != nil {
			return err
		}
		if result.Exit == 0 && strings.Contains(result.Stderr, "Failed to fetch") {
			h.Warn("part of the package index is out of date: %s", strings.TrimSpace(result.Stderr))
		}
		if err = runner.ExitError(update, result); err == nil || try >= tries || strings.Contains(result.Stderr, "Permission denied") {
			return err
		}
		select {
		case <-time.After(min(time.Second<<min(try-1, 4), 12*time.Second)):
		case <-ctx.Done():
			return errors.Join(err, context.Cause(ctx))
		}
	}
}
