package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"charm.land/lipgloss/v2"

	"example.com/runner/internal/event"
)

// activity is what is going on now.
type activity struct {
	play, task string
	since      time.Time
	place      map[string]int // each of the task's hosts, by its order
	done       int
	busy       map[string]*work
}

// work is one host's part of a task.
type work struct {
	host, task, doing string
	since             time.Time
	// What plain output said last, and when.
	told   string
	toldAt time.Time
}

func (a *activity) follow(e event.Event) {
	switch e.Kind {
	case event.PlayStart, event.Recap:
		*a = activity{play: oneLine(e.Play)}
	case event.TaskStart:
		*a = activity{play: a.play, task: taskName(e), since: time.Now(), place: map[string]int{}, busy: a.busy}
		for i, host := range e.Hosts {
			a.place[host] = i
		}
	case event.HostStart:
		a.workOf(e)
	case event.Progress, event.Retry:
		a.workOf(e).doing = oneLine(e.Message)
	case event.ItemResult:
		a.workOf(e).doing = ""
	case event.HostResult:
		delete(a.busy, e.Host)
		a.done++
	}
}

func (a *activity) workOf(e event.Event) *work {
	if a.busy == nil {
		a.busy = map[string]*work{}
	}
	if a.busy[e.Host] == nil {
		e.Item = ""
		a.busy[e.Host] = &work{host: e.Host, task: taskName(e), since: time.Now()}
	}
	return a.busy[e.Host]
}

func (a *activity) inOrder(x, y string) int {
	return cmp.Or(cmp.Compare(a.place[x], a.place[y]), cmp.Compare(x, y))
}

func (a *activity) working() []*work {
	return slices.SortedFunc(maps.Values(a.busy), func(x, y *work) int { return a.inOrder(x.host, y.host) })
}

// A log gets a line about a wait once it has lasted a while, then as it changes, and in any
// case often enough to show that the run is alive.
const (
	firstWaitLine   = 2 * time.Second
	changedWaitLine = 15 * time.Second
	sameWaitLine    = time.Minute
)

func (a *activity) waitLines(p palette) string {
	var b strings.Builder
	for _, w := range a.working() {
		last, pause := w.toldAt, sameWaitLine
		if last.IsZero() {
			last = w.since
		}
		if w.doing != w.told && w.doing != "" {
			if pause = changedWaitLine; w.toldAt.IsZero() {
				pause = firstWaitLine
			}
		}
		if time.Since(last) >= pause {
			w.told, w.toldAt = w.doing, time.Now()
			fmt.Fprintf(&b, "%s%s [%s]: %s\n", p.status(faint, "running"), w.task, oneLine(w.host), cmp.Or(w.doing, "not finished yet"))
		}
	}
	return b.String()
}

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// frame draws the running task and its hosts in at most width columns and height lines.
func (a *activity) frame(p palette, width, height int) []string {
	if len(a.busy) == 0 || height < 1 {
		return nil
	}
	elapsed := time.Since(a.since)
	state := []string{a.play, duration(elapsed)}
	if len(a.place) > 1 {
		state = slices.Insert(state, 1, fmt.Sprintf("%d of %d done", a.done, len(a.place)))
	}
	turn := string(spinner[int(time.Now().UnixMilli()/frameTime.Milliseconds())%len(spinner)])
	tail := "  " + p.paint(faint, strings.Join(state, " · "))
	lines := []string{fit(p.status(aside, turn)+p.paint(strong, a.task), max(width-lipgloss.Width(tail), width*2/3)) + tail}
	lines = append(lines, a.hostLines(p, width, height-1)...)
	for i := range lines {
		lines[i] = fit(lines[i], width)
	}
	return lines
}

// hostLines gives hosts that do the same thing one line, so that a large fleet still shows every
// kind of wait. Those that say nothing come last.
func (a *activity) hostLines(p palette, width, height int) []string {
	var groups gathered[string]
	oldest := map[string]time.Duration{}
	for _, w := range a.working() {
		groups.add(w.doing, w.host)
		oldest[w.doing] = max(oldest[w.doing], time.Since(w.since))
	}
	if i := slices.Index(groups.keys, ""); i >= 0 {
		groups.keys = append(slices.Delete(groups.keys, i, i+1), "")
	}
	var lines []string
	left, room := len(a.busy), max(width-len(margin), 10)
	for i, doing := range groups.keys {
		spare := height - len(lines) - (len(groups.keys) - i)
		if spare < 0 && len(lines) >= height-1 {
			if len(lines) < height {
				lines = append(lines, margin+p.paint(faint, "and "+count(left, "more host")))
			}
			break
		}
		left -= len(groups.hosts[doing])
		text := p.paint(aside, someOf(groups.hosts[doing], max(room/3, room-len(doing)-2)))
		if doing != "" {
			text += "  " + doing
		}
		// The end of a wait's text says why it is not over, so it gets more lines where there is room.
		rows := []string{text}
		if spare >= 2 {
			rows = strings.SplitN(lipgloss.Wrap(text, room, ""), "\n", 3)
		}
		lines = append(lines, p.status(faint, duration(oldest[doing]))+rows[0])
		for _, row := range rows[1:] {
			lines = append(lines, margin+strings.ReplaceAll(row, "\n", " "))
		}
	}
	return lines
}
