package files

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/runner/playtest"
)

// costs counts what does not depend on the machine. A run that only asks about one path is the base.
func costs(t *testing.T, l *lab.Lab) {
	host := l.Hosts[0]
	link := host.Link(t, 4*time.Millisecond)
	p := playtest.New(t, "all:\n  vars:\n    "+strings.ReplaceAll(l.ConnectionVars("root"), "\n", "\n    ")+
		"\n  hosts:\n    far:\n      "+strings.ReplaceAll(link.Vars(), "\n", "\n      "), Modules()...)
	writeTree := func(version string) {
		for i := range 200 {
			p.Write(fmt.Sprintf("files/tree/d%d/f%d", i/20, i), strings.Repeat(version, 20+i))
		}
	}
	type cost struct{ roundTrips, processes, kib int }
	counters := func() (now cost) {
		text := host.Run(t, `echo $$ $(awk '!/lo:/ && NR > 2 {sum += $2 + $10} END {printf "%d", sum / 1024}' /proc/net/dev)`)
		if _, err := fmt.Sscan(text, &now.processes, &now.kib); err != nil {
			t.Fatal(err)
		}
		return now
	}
	measure := func(task string, changed int) cost {
		before := counters()
		if outcome := p.Run(playtest.Tasks("- " + task)).WantOK(); outcome.Changed() != changed {
			t.Errorf("%s: want %d changed:\n%.2000s", task, changed, outcome)
		}
		after := counters()
		return cost{link.RoundTrips(), after.processes - before.processes, after.kib - before.kib}
	}
	base := measure("stat: {path: /}", 0)
	want := func(task string, changed, roundTrips, processes int) {
		t.Helper()
		got := measure(task, changed)
		got.roundTrips, got.processes = got.roundTrips-base.roundTrips, got.processes-base.processes
		if t.Logf("%s: %+v", task, got); got.roundTrips > roundTrips || got.processes > processes || got.kib > 1024 {
			t.Errorf("want at most %d round trips, %d processes and 1 MiB", roundTrips, processes)
		}
	}
	const copying, unpacking = "copy: {src: tree/, dest: /srv/tree/}", "unarchive: {src: /srv/big.tgz, dest: /srv/big, remote_src: true}"
	writeTree("old\n")
	want(copying, 1, 20, 60)
	want(copying, 0, 4, 10)
	writeTree("new\n")
	want(copying, 1, 20, 60)
	want("copy: {src: /srv/tree/, dest: /srv/twin, remote_src: true}", 1, 30, 80)
	want("find: {paths: /srv/tree, recurse: true, get_checksum: true, contains: new}", 0, 8, 15)
	host.Run(t, "diff -r /srv/tree /srv/twin; grep -q new /srv/twin/d9/f199; mkdir /srv/big")
	host.Run(t, "head -c 4000000 /dev/urandom >/srv/tree/noise; tar -czf /srv/big.tgz -C /srv tree")
	want(unpacking, 1, 20, 45)
	want(unpacking, 0, 10, 20)
	host.Run(t, "diff -r /srv/tree /srv/big/tree")
}
