package report

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"charm.land/lipgloss/v2"

	"example.com/runner/internal/event"
)

var (
	erasedFrame = regexp.MustCompile(`\n {11}[⠀-⣿][^\x1b]*\r\x1b\[\d+A\r\x1b\[J`)
	lastFrame   = regexp.MustCompile(`[⠀-⣿]([^\x1b]*)\r\x1b\[\d+A$`)
)

// screen is what a terminal would show of out, with "*" for the spinner.
func screen(out *transcript) string {
	synctest.Wait()
	return lastFrame.ReplaceAllString(erasedFrame.ReplaceAllString(out.String(), ""), "*$1\n")
}

func TestLiveProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out transcript
		r := NewText(&out, Options{Size: func() (int, int) { return 80, 24 }})
		hosts := []string{"e", "d", "c", "b", "a"}
		begin := func(task string) {
			r.Event(event.Event{Kind: event.TaskStart, Task: task, Hosts: hosts})
			for _, host := range hosts {
				r.Event(event.Event{Kind: event.HostStart, Task: task, Host: host})
			}
		}
		end := func(task string, status event.Status, hosts ...string) {
			for _, host := range hosts {
				r.Event(event.Event{Kind: event.HostResult, Task: task, Host: host, Status: status})
			}
		}
		r.Event(event.Event{Kind: event.PlayStart, Play: "Agents", Hosts: hosts})
		begin("Look")
		for _, host := range hosts[:2] {
			r.Event(event.Event{Kind: event.Warning, Host: host, Message: "odd"})
		}
		end("Look", event.OK, hosts...)
		begin("Join")
		end("Join", event.Changed, "a")
		for _, host := range []string{"c", "d"} {
			r.Event(event.Event{Kind: event.Progress, Host: host, Message: "waiting for the API: refused"})
		}
		time.Sleep(3 * time.Second)
		wantText(t, screen(&out), `
PLAY Agents (5 hosts)
          ok  Look [all 5 hosts]
warning: e, d: odd

           *  Join  Agents · 1 of 5 done · 3s
          3s  d, c  waiting for the API: refused
          3s  e, b
`)
		resume := r.Pause()
		atPrompt := out.String()
		end("Join", event.Failed, "c")
		time.Sleep(time.Second)
		if out.String() != atPrompt || strings.Contains(screen(&out), "done") {
			t.Errorf("the prompt does not have the screen to itself: %q", out.String())
		}
		resume()
		end("Join", event.Changed, "b", "d")
		r.Event(event.Event{Kind: event.HostResult, Task: "Join", Host: "e", Status: event.OK, Seconds: 64.2})
		r.Event(event.Event{Kind: event.Recap, Totals: []event.Totals{{Host: "a", OK: 10}, {Host: "b", OK: 9}}})
		finish(t, r)
		wantText(t, screen(&out), `
PLAY Agents (5 hosts)
          ok  Look [all 5 hosts]
warning: e, d: odd
     changed  Join [a]
      failed  Join [c]
          ok  Join [e] 1m4s
     changed  Join [d, b]

RECAP (4s)
a : ok=10 changed=0 unreachable=0 failed=0 skipped=0 rescued=0 ignored=0
b : ok=9  changed=0 unreachable=0 failed=0 skipped=0 rescued=0 ignored=0
`)
	})
}

func TestFramesFitTheWindow(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		var now activity
		now.follow(event.Event{Kind: event.TaskStart, Task: strings.Repeat("task ", r.IntN(30))})
		hosts := 1 + r.IntN(1+r.IntN(40))
		for i := range hosts {
			now.follow(event.Event{Kind: event.Progress, Host: fmt.Sprint("host", i), Message: fmt.Sprint(i, strings.Repeat(" 待つ wait", r.IntN(40)))})
		}
		width, height := 1+r.IntN(150), r.IntN(20)
		lines := now.frame(true, width, height)
		frame := strings.Join(lines, "\n")
		if len(lines) > height || lipgloss.Width(frame) > width || lipgloss.Height(frame) > max(height, 1) {
			t.Fatalf("%dx%d:\n%s", width, height, frame)
		}
		if width >= 40 && height >= 2 {
			shown := len(regexp.MustCompile(`host\d`).FindAllString(frame, -1))
			if shown != hosts && !strings.Contains(frame, fmt.Sprintf("and %d more", hosts-shown)) {
				t.Fatalf("%d hosts are not accounted for in\n%s", hosts, frame)
			}
		}
	}
}

func TestLoopItemsKeepTheirOrderAndNumber(t *testing.T) {
	events := []event.Event{{Kind: event.TaskStart, Task: "Say", Hosts: []string{"a", "b"}}}
	for _, pair := range []string{"b1", "b2", "b2", "a0", "a2"} {
		events = append(events, event.Event{Kind: event.ItemResult, Task: "Say", Host: pair[:1], Item: pair[1:], Status: event.OK})
	}
	wantText(t, render(t, Options{Size: func() (int, int) { return 80, 24 }}, events...), `
          ok  Say (0) [a]
          ok  Say (1) [b]
          ok  Say (2) [a, b]
          ok  Say (2) [b]
`)
}

func TestHostListsAreShortenedByCount(t *testing.T) {
	names := strings.Fields("node1 node2 node3 node4 node5")
	for width, want := range map[int]string{1: "node1 and 4 more", 23: "node1, node2 and 3 more", 33: "node1, node2, node3, node4, node5"} {
		if got := someOf(names, width); got != want {
			t.Errorf("width %d: got %q, want %q", width, got, want)
		}
	}
}
