package packages

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/runner"
)

// Simulate asks apt-get what it would do. Without the two cache files, a simulation writes nothing.
func Simulate(args ...string) runner.Command {
	return Apt.Command(append([]string{"--simulate", "-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache=", "-oDir::Log::Planner="}, args...)...)
}

// AptErrors is why apt-get has failed.
func AptErrors(result runner.Result) string {
	_, unmet, _ := strings.Cut(result.Stdout, "unmet dependencies:")
	return strings.TrimSpace(strings.ReplaceAll(result.Stderr, "E: ", "") + unmet)
}

// As in "Inst jq [1.5] (1.6 Debian:12 [amd64])" and "Remv jq [1.6]".
var simulatedStep = regexp.MustCompile(`(?m)^(Inst|Remv|Purg|Conf) (\S+)(?: \[([^\]]*)\])?(?: \((\S+))?`)

// Simulated lists the packages that a simulation touches, with their old and new versions.
func Simulated(output string) (old, next []string) {
	for _, step := range simulatedStep.FindAllStringSubmatch(output, -1) {
		verb, name, from, to := step[1], step[2], step[3], step[4]
		if from != "" {
			old = append(old, name+" "+from)
		} else if verb == "Purg" {
			old = append(old, name+" (configuration files)")
		}
		if to != "" {
			next = append(next, name+" "+to)
		}
	}
	slices.Sort(old)
	slices.Sort(next)
	return old, slices.Compact(next)
}

// ReadUpdates runs dnf's check-update, and gives its lines.
func ReadUpdates(ctx context.Context, h runner.Reader, checkUpdate runner.Command) (updates []string, err error) {
	const updatesExist = 100
	result, err := h.Read(ctx, checkUpdate)
	if err != nil || result.Exit != updatesExist {
		return nil, errors.Join(err, runner.ExitError(checkUpdate, result))
	}
	for line := range strings.Lines(result.Stdout) {
		if fields := strings.Fields(line); len(fields) > 0 {
			updates = append(updates, strings.Join(fields, " "))
		}
	}
	return updates, nil
}
