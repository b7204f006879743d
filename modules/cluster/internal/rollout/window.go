package rollout

import (
	"fmt"
	"time"

	"example.com/runner/runner"
)

// windowEnd reads rollout_window for a run that began at a time. It is zero without a window.
// A time of day is the nearest such time, so a window that closed this morning is not taken for tomorrow's.
func windowEnd(window string, began time.Time) (time.Time, error) {
	if window == "" {
		return time.Time{}, nil
	}
	if length, err := time.ParseDuration(window); err == nil && length > 0 {
		return began.Add(length), nil
	}
	clock, err := time.Parse("15:04", window)
	if err != nil {
		return time.Time{}, runner.Hint(fmt.Errorf("rollout_window %q is neither a duration nor a time of day", window), "write it like 90m, 2h or 05:30")
	}
	var nearest time.Time
	for day := -1; day <= 1; day++ {
		end := time.Date(began.Year(), began.Month(), began.Day()+day, clock.Hour(), clock.Minute(), 0, 0, began.Location())
		if nearest.IsZero() || end.Sub(began).Abs() < nearest.Sub(began).Abs() {
			nearest = end
		}
	}
	return nearest, nil
}

// outsideWindow says why a turn of the expected length may not start now, or is empty.
func outsideWindow(now, end time.Time, expected time.Duration) string {
	switch {
	case end.IsZero() || now.Add(expected).Before(end):
		return ""
	case now.Before(end):
		return fmt.Sprintf("a turn takes up to %s, and the window closes at %s", expected.Round(time.Second), end.Format(time.TimeOnly))
	}
	return "the window closed at " + end.Format(time.DateTime)
}
