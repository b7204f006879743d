package cluster

import "example.com/runner/runner"

// Warn shows what a decision has found besides its result.
func Warn(h runner.Reader, warnings []string) {
	for _, warning := range warnings {
		h.Warn("%s", warning)
	}
}
