package files

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/modules/host/internal/accounts"
	"example.com/runner/modules/host/internal/commands"
	"example.com/runner/modules/host/internal/system"
	"example.com/runner/runner/playtest"
)

// costs counts what does not depend on the machine. A run that only asks about one path is the base.
func costs(t *testing.T, l *lab.Lab) {
	host := l.Hosts[0]
	link := host.Link(t, 4*time.Millisecond)
	p := playtest.New(t, "all:\n  vars:\n    "+strings.ReplaceAll(l.ConnectionVars("root"), "\n", "\n    ")+
		"\n  hosts:\n    far:\n      "+strings.ReplaceAll(link.Vars(), "\n", "\n      "), slices.Concat(Modules(), accounts.Modules(), commands.Modules(), system.Modules())...)
	writeTree := func(version string) {
		for i := range 200 {
			p.Write(fmt.Sprintf("files/tree/d%d/f%d", i/20, i), strings.Repeat(version, 20+i))
		}
	}
	type cost struct{ roundTrips, processes, kib int }
	measure := func(task string, changed int) cost {
		before := host.Traffic(t)
		if outcome := p.Run(playtest.Tasks("- " + task)).WantOK(); outcome.Changed() != changed {
			t.Errorf("%s: want %d changed:\n%.2000s", task, changed, outcome)
		}
		after := host.Traffic(t)
		return cost{link.RoundTrips(), after.Processes - before.Processes, after.KiB - before.KiB}
	}
	base := measure("stat: {path: /}", 0)
	want := func(task string, changed, roundTrips, processes int) {
		t.Helper()
		began, got := time.Now(), measure(task, changed)
		// On a slow machine the run renews its lock meanwhile, perhaps in a shell of its own.
		renewals := int(time.Since(began) / (5 * time.Second))
		roundTrips, processes = roundTrips+5*renewals, processes+8*renewals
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

	const hundred = `, loop: "{{ range(100) | list }}"}`
	const rendering = `{template: {src: item.j2, dest: "/srv/many/{{ item }}"}, when: item >= 0` + hundred
	p.Write("templates/item.j2", "name={{ item }}\n")
	host.Run(t, "mkdir /srv/many")
	want(`{file: {path: "/srv/many/{{ item }}", state: absent}`+hundred, 0, 2, 6)
	want(rendering, 1, 10, 750)
	want(rendering, 0, 2, 6)
	for _, drifted := range []string{"0", "57"} {
		host.Run(t, "echo x >>/srv/many/$1", drifted)
		want(rendering, 1, 8, 120)
	}
	p.Write("templates/item.j2", "other={{ item }}\n")
	want(rendering, 1, 10, 850)
	want(`{command: uname -r, changed_when: false`+hundred, 0, 102, 220)
	for _, task := range []string{
		`{fetch: {src: "/srv/many/{{ item }}", dest: fetched}`,
		`{authorized_key: {user: pw, key: "ssh-ed25519 {{ (lookup('file', 'templates/item.j2') ~ item) | b64encode }}"}`,
		`{user: {name: "{{ ['ops', 'pw', 'root'][item % 3] }}"}`,
		`{package: {name: "{{ ['acl', 'sudo'][item % 2] }}"}`,
	} {
		p.Run(playtest.Tasks("- " + task + hundred)).WantOK()
		link.RoundTrips() // so that they count from here
		want(task+hundred, 0, 2, 120)
	}
}
