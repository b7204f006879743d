package units

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// StartRecordPath is where a service notes its inputs before each start, whoever causes that. A restart that is
// still due is then known to any later run, and one that a reboot has done is not repeated.
func StartRecordPath(unit string) string { return "/run/runner-" + unit + ".started" }

// StartRecordHeading is followed by systemd's invocation id.
const StartRecordHeading = "runner-start 1 "

// UnloadedUnit is a record's line for a service that systemd started from an older unit than the one on disk.
const UnloadedUnit = "NeedDaemonReload=yes"

// StartRecord is what a running service started with.
type StartRecord struct {
	Inputs Inputs
	// Version is what the binary printed, if it was asked.
	Version      string
	UnloadedUnit bool
}

// ParseStartRecord reads the record of the start with this invocation id. It is zero for that of another start, and
// for an unknown format. A record headed "format 1" names no start, and has only what sha256sum printed.
func ParseStartRecord(text, invocation string) StartRecord {
	heading, body, _ := strings.Cut(text, "\n")
	if heading != "format 1" && (invocation == "" || heading != StartRecordHeading+invocation) {
		return StartRecord{}
	}
	_, version, _ := strings.Cut(body, "\nversion ")
	return StartRecord{ParseInputs(body), strings.TrimSpace(version), strings.Contains(body, "\n"+UnloadedUnit+"\n")}
}

// Input is a file that a service reads when it starts. ChangedAt is a Unix time.
type Input struct {
	Kind, Digest string
	ChangedAt    int64
}

// Inputs are by path. A missing file has no entry.
type Inputs map[string]Input

// ParseInputs reads lines of "KIND TIME DIGEST PATH", and lines as sha256sum prints them.
func ParseInputs(text string) Inputs {
	inputs := Inputs{}
	for line := range strings.SplitSeq(text, "\n") {
		if digest, path, found := strings.Cut(line, "  "); found && !strings.Contains(digest, " ") {
			inputs[path] = Input{Digest: digest}
		} else if fields := strings.SplitN(line, " ", 4); len(fields) == 4 {
			if changedAt, err := strconv.ParseInt(fields[1], 10, 64); err == nil {
				inputs[fields[3]] = Input{fields[0], fields[2], changedAt}
			}
		}
	}
	return inputs
}

// Changed lists the paths that are new, gone or different in next, sorted.
func (started Inputs) Changed(next Inputs) []string {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(started)), maps.Keys(next))
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return started[path].Digest == next[path].Digest })
}
