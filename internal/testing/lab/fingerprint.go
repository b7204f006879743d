package lab

import (
	"slices"
	"strings"
	"testing"
)

// Booting, logging in and other labs write to these.
var restlessPaths = []string{
	"/proc", "/sys", "/dev", "/run", "/srv/apt", "/srv/lab", "/var/log", "/var/lib/systemd", "/var/lib/sudo",
	"/tmp/systemd-private-*", "/var/tmp/systemd-private-*",
}

// Fingerprint is the state of hosts' files: type, mode and owner, and for all but folders the size
// and the time of the last change. So a file written again with the same content differs.
type Fingerprint struct {
	hosts  []*Host
	ignore []string
	files  map[string]string
}

// Fingerprint records all hosts' files, except under the paths to ignore, which may hold "*".
func (l *Lab) Fingerprint(t testing.TB, ignore ...string) Fingerprint {
	t.Helper()
	return fingerprint(t, l.Hosts, ignore)
}

// Fingerprint is Lab.Fingerprint for one host.
func (h *Host) Fingerprint(t testing.TB, ignore ...string) Fingerprint {
	t.Helper()
	return fingerprint(t, []*Host{h}, ignore)
}

func fingerprint(t testing.TB, hosts []*Host, ignore []string) Fingerprint {
	t.Helper()
	args := []string{"/", "-ignore_readdir_race"}
	for _, path := range slices.Concat(restlessPaths, ignore) {
		args = append(args, "-path", path, "-prune", "-o")
	}
	args = append(args, "-type", "d", "-printf", `%M %U:%G\t%p\0`, "-o", "-printf", `%M %U:%G %s %C@\t%p\0`)
	f := Fingerprint{hosts: hosts, ignore: ignore, files: map[string]string{}}
	for _, h := range hosts {
		for entry := range strings.SplitSeq(strings.TrimSuffix(h.Pipe(t, nil, `find "$@"`, args...), "\x00"), "\x00") {
			state, path, _ := strings.Cut(entry, "\t")
			f.files[h.Name+":"+path] = state
		}
	}
	return f
}

// Changes lists what differs now, as "added node1:/etc/motd", "changed ..." or "removed ...".
func (f Fingerprint) Changes(t testing.TB) []string {
	t.Helper()
	now := fingerprint(t, f.hosts, f.ignore).files
	var changes []string
	for path, state := range now {
		if before, existed := f.files[path]; !existed {
			changes = append(changes, "added "+path)
		} else if before != state {
			changes = append(changes, "changed "+path)
		}
	}
	for path := range f.files {
		if _, exists := now[path]; !exists {
			changes = append(changes, "removed "+path)
		}
	}
	slices.Sort(changes)
	return changes
}

// WantUnchanged fails the test if anything differs now.
func (f Fingerprint) WantUnchanged(t testing.TB) {
	t.Helper()
	if changes := f.Changes(t); len(changes) > 0 {
		t.Fatalf("want nothing written, got %d changes:\n%s", len(changes), strings.Join(changes[:min(len(changes), 40)], "\n"))
	}
}
