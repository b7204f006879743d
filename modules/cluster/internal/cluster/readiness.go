package cluster

import "regexp"

var failedCheck = regexp.MustCompile(`\[-\](\S+) failed`)

// FailedChecks names what an answer of /readyz, or an error that quotes one, reports as failed.
// The answer lists some thirty checks.
func FailedChecks(answer string) (names []string) {
	for _, match := range failedCheck.FindAllStringSubmatch(answer, -1) {
		names = append(names, match[1])
	}
	return names
}
