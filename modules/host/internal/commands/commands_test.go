package commands

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"example.com/runner/runner/playtest"
)

func TestResults(t *testing.T) {
	t.Setenv("HOME", "/home of mine")
	p := playtest.Local(t, Modules()...)
	p.Write("files/plain", `printf '%s|' "$@"; cat`)
	p.Write("files/awkward", "#!/usr/bin/env  sh\nbasename \"$0\"")
	p.Write("sub/marker", "")
	for task, want := range map[string]string{
		`command: printf %s| "a; b" $(id) * ~/x`:           "a; b|$(id)|*|/home of mine/x|",
		`command: {argv: [printf, "%s|", "a, 'b", ""]}`:    "a, 'b||",
		`command: ls chdir=sub`:                            "marker",
		`shell: {cmd: "tr a b", stdin: aa}`:                "bb",
		`shell: {cmd: "echo $0", executable: sh}`:          "sh",
		`raw: echo a | tr a b`:                             "b\n",
		`script: plain 'a b' c`:                            "a b|c|",
		`script: awkward`:                                  "awkward\n",
		`script: {cmd: awkward, executable: "head -c 2"}`:  "#!",
		`shell: {cmd: "sleep 5 >/dev/null & echo parted"}`: "parted",
	} {
		if got := p.Run(playtest.Tasks("- " + task)).WantChanged().Value("stdout"); got != want {
			t.Errorf("%s printed %q, want %q", task, got, want)
		}
	}
	if got := p.Check(playtest.Tasks("- ping:")).WantUnchanged().Value("ping"); got != "pong" {
		t.Errorf("ping returned %v", got)
	}
}

func TestGuardsMakeCommandsConverge(t *testing.T) {
	p := playtest.Local(t, Modules()...)
	p.Write("files/make.sh", "touch scripted")
	for _, task := range []string{"command: touch 'a b.txt' creates=*.txt", "shell: {cmd: rm a*, removes: a b.txt}", "script: make.sh creates=scripted"} {
		p.Converge(playtest.Tasks("- " + task))
	}
	later := playtest.Tasks("- command: touch x chdir=later creates=x")
	p.Check(later).WantOK("deferred")
	p.Run(later).WantFailed("cannot change to the directory later")
}

func TestCheckModeRunsNothing(t *testing.T) {
	p := playtest.Local(t, Modules()...)
	p.Write("files/make.sh", "touch made")
	p.Check(playtest.Tasks("- command: touch made\n- shell: touch made\n- raw: touch made\n- script: make.sh")).WantUnchanged("skipped")
	if _, err := os.Stat(p.Dir + "/made"); err == nil {
		t.Error("check mode ran a command")
	}
}

func TestOnlyAFailureShowsTheCommand(t *testing.T) {
	p := playtest.Local(t, Modules()...)
	if log := p.Run(playtest.Tasks("- command: true hunter2 creates=never")).WantChanged().String(); strings.Contains(log, "hunter2") {
		t.Errorf("the command is in:\n%s", log)
	}
	p.Run(playtest.Tasks("- command: false hunter2")).WantFailed("false hunter2")
}

func TestFailures(t *testing.T) {
	scratch := t.TempDir()
	p := playtest.Local(t, Modules()...)
	p.Write("files/fail.sh", "exit 9")
	for task, cause := range map[string]string{
		"command: no-such-program x":     "no-such-program was not found",
		"command: {cmd: a, argv: [b]}":   "not both",
		"command: {chdir: /}":            "no command given",
		`command: {cmd: "echo 'open"}`:   "never closed",
		"script: nothing.sh":             "nothing.sh",
		"script: fail.sh":                "return code 9",
		"ping: {data: crash}":            "boom",
		"shell: echo broken >&2; exit 3": "broken",
	} {
		p.Run(playtest.Tasks("- environment: {TMPDIR: " + scratch + "}\n  " + task)).WantFailed(cause)
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("the script left %v", left)
	}
	pardoned := p.Run(playtest.Tasks("- shell: printf 'a\\nb\\n'; exit 3 creates=never\n  failed_when: false")).WantChanged()
	if pardoned.Value("rc") != 3 || !reflect.DeepEqual(pardoned.Value("stdout_lines"), []any{"a", "b"}) {
		t.Errorf("registered %v", pardoned.Value())
	}
}
