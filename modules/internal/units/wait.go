package units

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/runner/runner"
)

// crashLoopRestarts is how many automatic restarts make a crash loop. Fewer happen in a healthy
// start, as when an etcd member is turned away while another is still joining.
const crashLoopRestarts = 3

// Watch judges one unit over successive reads. The zero value is ready to use.
type Watch struct {
	seen     bool
	restarts int
}

// Check is nil once the unit is active with no job pending. The error is runner.Permanent
// if the unit is missing, has failed, or keeps crashing, so Check suits a runner.Until probe.
func (w *Watch) Check(s State) error {
	hopeless, err := w.judge(s)
	if hopeless {
		return runner.Permanent(err)
	}
	return err
}

func (w *Watch) judge(s State) (hopeless bool, err error) {
	if !w.seen || s.Restarts < w.restarts { // a start by hand resets systemd's count
		w.seen, w.restarts = true, s.Restarts
	}
	switch crashes := s.Restarts - w.restarts; {
	case !s.Exists():
		return true, errors.New(s.String())
	case crashes >= crashLoopRestarts:
		return true, fmt.Errorf("%s keeps crashing: restarted %d times", s.Name, crashes)
	case s.Busy():
		return false, fmt.Errorf("%s is starting", s.Name)
	case s.ActiveState == "failed":
		return true, fmt.Errorf("%s failed (%s, exit status %s)", s.Name, s.Properties["Result"], s.Properties["ExecMainStatus"])
	case !s.Active():
		return false, errors.New(s.String())
	}
	return false, nil
}

// Wait polls until the unit is active and ready, if not nil, succeeds. It gives up early on a
// failed or crashing unit. Its error ends with the journal's tail.
func Wait(ctx context.Context, h runner.Reader, name string, timeout time.Duration, ready func(context.Context) error) error {
	var watch Watch
	err := runner.Until(ctx, timeout, name, func(ctx context.Context) error {
		state, err := Read(ctx, h, name)
		if err != nil {
			return err
		}
		if err := watch.Check(state); err != nil || ready == nil {
			return err
		}
		return ready(ctx)
	})
	return WithJournal(ctx, h, name, err)
}

// WithJournal adds the last lines that the unit logged to err, if there is an error and they can be read.
func WithJournal(ctx context.Context, h runner.Reader, name string, err error) error {
	if err == nil || ctx.Err() != nil || errors.Is(err, runner.ErrUnreachable) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	tail, readErr := h.Output(ctx, "journalctl", "--no-pager", "--quiet", "--boot", "--output=cat", "--lines=20", "--unit="+name)
	if readErr != nil || tail == "" {
		return err
	}
	return fmt.Errorf("%w\njournal of %s:\n  %s", err, name, strings.ReplaceAll(tail, "\n", "\n  "))
}
