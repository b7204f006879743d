package report

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/event"
	"example.com/runner/internal/value"
)

// transcript is what was written, readable while the reporter runs.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (tr *transcript) Write(data []byte) (int, error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.Write(data)
}

func (tr *transcript) String() string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.String()
}

func send(r Reporter, events ...event.Event) {
	for _, e := range events {
		r.Event(e)
	}
}

func finish(t *testing.T, r Reporter) {
	t.Helper()
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
}

func render(t *testing.T, options Options, events ...event.Event) string {
	t.Helper()
	var out transcript
	r := NewText(&out, options)
	send(r, events...)
	finish(t, r)
	return out.String()
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if diff := udiff.Unified("want", "got", strings.TrimPrefix(want, "\n"), got); diff != "" {
		t.Error(diff)
	}
}

func TestPlainLines(t *testing.T) {
	broke := []event.Problem{{Cause: "exit status 3\nsecond line", Hint: "mend it"}}
	output := value.NewDict("stdout", "out", "stderr", "err 1\nerr 2")
	wantText(t, render(t, Options{},
		event.Event{Kind: event.PlayStart, Play: "Set up", Hosts: []string{"a", "bb", "c"}},
		event.Event{Kind: event.HostResult, Task: "Say", Host: "a", Delegate: "localhost", Status: event.OK, Message: "hello"},
		event.Event{Kind: event.HostResult, Task: "Quiet", Host: "a", Status: event.Skipped},
		event.Event{Kind: event.HostResult, Task: "Write", Host: "a", Status: event.Changed, Check: true, Handler: true,
			Changes: []event.Change{{Summary: "write f", Disrupts: "restart k3s", Diff: "@@ -1 +1 @@\n-x\r\n+x\n"}}},
		event.Event{Kind: event.ItemResult, Task: "Loop", Item: "one", Host: "c", Status: event.Failed, Errors: []event.Problem{{Cause: "rescued later"}}},
		event.Event{Kind: event.HostResult, Task: "Loop", Host: "c", Status: event.Failed, Errors: []event.Problem{{Cause: "items failed"}}},
		event.Event{Kind: event.HostResult, Task: "Try", Host: "a", Status: event.Failed, Ignored: true, Errors: []event.Problem{{Cause: "no matter"}}},
		event.Event{Kind: event.Warning, Host: "a", Message: "odd"},
		event.Event{Kind: event.HostResult, Task: "Run", Source: "p.yaml:4:7", Host: "bb", Status: event.Failed, Errors: broke, Values: output},
		event.Event{Kind: event.HostResult, Task: "Run", Source: "p.yaml:4:7", Host: "c", Status: event.Failed, Errors: broke},
		event.Event{Kind: event.Notice, Message: "stopping"},
		event.Event{Kind: event.Recap, Totals: []event.Totals{
			{Host: "a", OK: 13, Changed: 1, Skipped: 1, Ignored: 1, Deferred: 2}, {Host: "bb", Failed: 1}, {Host: "c", Failed: 1, Rescued: 1},
		}},
	), `
PLAY Set up (3 hosts)
          ok  Say [a -> localhost]
              hello
would change  handler: Write [a]
              write f
              disrupts: restart k3s
              @@ -1 +1 @@
              -x\r
              +x
      failed  Loop (one) [c]
error: c: Loop (one): rescued later
     ignored  Try [a]
              no matter
warning: a: odd
      failed  Run [bb]
              stdout:
                out
              stderr:
                err 1
                err 2
error: p.yaml:4:7: bb: Run: exit status 3
       second line
hint: mend it
      failed  Run [c]
error: p.yaml:4:7: c: Run: exit status 3
       second line
hint: mend it
note: stopping

FAILURES
error: p.yaml:4:7: bb, c: Run: exit status 3
hint: mend it

RECAP
a  : ok=13 changed=1 unreachable=0 failed=0 skipped=1 rescued=0 ignored=1 deferred=2
bb : ok=0 changed=0 unreachable=0 failed=1 skipped=0 rescued=0 ignored=0
c  : ok=0 changed=0 unreachable=0 failed=1 skipped=0 rescued=1 ignored=0
`)
}

func TestVerboseShowsValuesAndSkips(t *testing.T) {
	wantText(t, render(t, Options{Verbosity: 1},
		event.Event{Kind: event.HostResult, Task: "Quiet", Host: "a", Status: event.Skipped, Message: "false"},
		event.Event{Kind: event.HostResult, Task: "Run", Host: "a", Status: event.OK,
			Values: value.NewDict("cmd", []any{"a>b"}, "stdout", "1\n2", "stdout_lines", []any{"1", "2"})},
	), `
     skipped  Quiet [a]
              false
          ok  Run [a]
              cmd: ["a>b"]
              stdout:
                1
                2
`)
}

func TestLongOutputKeepsItsEnd(t *testing.T) {
	got := render(t, Options{}, event.Event{Kind: event.HostResult, Status: event.Failed,
		Values: value.NewDict("stdout", "first\n"+strings.Repeat("line\n", 98)+"final")})
	if strings.Contains(got, "first") || !strings.Contains(got, "final") || !strings.Contains(got, "last 40 of 100 lines") {
		t.Error(got)
	}
}

func TestPlainWaitsAreToldNowAndThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out transcript
		r := NewText(&out, Options{})
		send(r, event.Event{Kind: event.HostStart, Task: "Join", Host: "a"}, event.Event{Kind: event.HostStart, Task: "Join", Host: "b"})
		time.Sleep(frameTime / 2)
		for second := range 20 {
			r.Event(event.Event{Kind: event.Progress, Host: "a", Message: fmt.Sprint("waiting ", second)})
			time.Sleep(time.Second)
		}
		time.Sleep(75 * time.Second)
		finish(t, r)
		wantText(t, out.String(), `
     running  Join [a]: waiting 1
     running  Join [a]: waiting 16
     running  Join [a]: waiting 19
     running  Join [b]: not finished yet
     running  Join [a]: waiting 19
`)
	})
}

func TestErrors(t *testing.T) {
	var out strings.Builder
	Errors(&out, errors.Join(diag.Hint(diag.Errorf(diag.Pos{File: "f", Line: 1, Column: 2}, "bad"), "mend it"), errors.New("worse\a")), false)
	wantText(t, out.String(), "error: f:1:2: bad\nhint: mend it\nerror: worse\\x07\n")
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space") }

func TestLostOutputIsAnError(t *testing.T) {
	for _, r := range []Reporter{NewText(fullDisk{}, Options{}), NewJSON(fullDisk{})} {
		r.Event(event.Event{Kind: event.Recap})
		if r.Close() == nil {
			t.Errorf("%T hides a failed write", r)
		}
	}
}

// hostileRun has text that tries to steer a terminal or forge a line in every field.
func hostileRun(r *rand.Rand) []event.Event {
	pieces := []string{"\x1b[2J", "\x1b]0;x\a", "\r", "\n", "\nFORGED", "\rFORGED", "\x00", "\b", "\x7f", "\u009b", "\x9b", "\u202e", "\u2028", "\t", "日本", " "}
	text := func() string {
		return "x" + pieces[r.IntN(len(pieces))] + pieces[r.IntN(len(pieces))] + pieces[r.IntN(len(pieces))] + "y"
	}
	var events []event.Event
	host := text()
	for _, kind := range []event.Kind{event.PlayStart, event.TaskStart, event.HostStart, event.Progress, event.Retry,
		event.Warning, event.Notice, event.ItemResult, event.HostResult, event.Recap} {
		events = append(events, event.Event{
			Kind: kind, Play: text(), Task: text(), Source: text(), Host: host, Hosts: []string{host}, Delegate: text(), Item: text(), Message: text(),
			Status: []event.Status{event.OK, event.Failed}[r.IntN(2)], Ignored: r.IntN(4) == 0,
			Errors:  []event.Problem{{Source: text(), Cause: text(), Hint: text()}},
			Changes: []event.Change{{Summary: text(), Disrupts: text(), Diff: "@@\n" + text()}},
			Values:  value.NewDict("stdout", text(), text(), []any{text()}),
			Totals:  []event.Totals{{Host: host, Failed: 1}},
		})
	}
	return events
}

func wantInert(t *testing.T, text string) {
	t.Helper()
	if strings.ContainsAny(text, "\x1b\a\r\x00\b\x7f\u009b\u202e\u2028") || text != strings.ToValidUTF8(text, "") || strings.Contains(text, "\nFORGED") {
		t.Fatalf("not inert: %q", text)
	}
}

func TestHostsTextStaysText(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 300 {
		events := hostileRun(r)
		wantInert(t, render(t, Options{Verbosity: i % 2}, events...))
		var now activity
		for _, e := range events {
			now.follow(e)
			frame := strings.Join(now.frame(false, 40, 5), "|")
			if wantInert(t, frame); strings.ContainsAny(frame, "\n\t") {
				t.Fatalf("a line of the frame is not one line: %q", frame)
			}
		}
		var out strings.Builder
		e := events[0]
		play := Play{Name: e.Play, Pattern: e.Item, Hosts: e.Hosts, Tags: e.Hosts, TaskTags: e.Hosts, Tasks: []Task{{e.Task, e.Hosts}}}
		if err := Outline(&out, []Play{play}, false); err != nil {
			t.Fatal(err)
		}
		wantInert(t, out.String())
	}
}

func TestAPlayThatShowsNothingHasNoHeading(t *testing.T) {
	events := []event.Event{
		{Kind: event.PlayStart, Play: "Nobody"},
		{Kind: event.PlayStart, Play: "Idle", Hosts: []string{"a"}},
		{Kind: event.HostResult, Task: "Quiet", Host: "a", Status: event.Skipped},
		{Kind: event.PlayStart, Play: "Busy", Hosts: []string{"a"}},
		{Kind: event.HostResult, Task: "Say", Host: "a", Status: event.OK},
		{Kind: event.PlayStart, Play: "Last", Hosts: []string{"a"}},
		{Kind: event.Recap},
	}
	wantText(t, render(t, Options{}, events...), "PLAY Busy (1 host)\n          ok  Say [a]\n\nRECAP\nno task ran on any host\n")
	if verbose := render(t, Options{Verbosity: 1}, events...); strings.Count(verbose, "PLAY") != 4 {
		t.Errorf("with -v:\n%s", verbose)
	}
}

func TestAQuietPlayShowsOnlyNews(t *testing.T) {
	events := []event.Event{
		{Kind: event.PlayStart, Play: "P", Hosts: []string{"a"}, Quiet: true},
		{Kind: event.HostResult, Task: "Same", Host: "a", Status: event.OK},
		{Kind: event.HostResult, Task: "Say", Host: "a", Status: event.OK, Message: "hello"},
		{Kind: event.HostResult, Task: "Write", Host: "a", Status: event.Changed},
	}
	wantText(t, render(t, Options{}, events...), "PLAY P (1 host)\n          ok  Say [a]\n              hello\n     changed  Write [a]\n")
	if verbose := render(t, Options{Verbosity: 1}, events...); !strings.Contains(verbose, "Same") {
		t.Errorf("with -v:\n%s", verbose)
	}
}
