package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/runner/internal/event"
)

// Options say how text looks.
type Options struct {
	Verbosity int
	Color     bool
	// Answers shows what each task returned, as for a command that was run to see its output.
	Answers bool
	// Size gives the terminal's columns and lines. Without it the output is plain lines.
	Size func() (width, height int)
}

const frameTime = 100 * time.Millisecond

// Text reports for people. On a terminal, hosts with the same result share a line, and what
// is running shows below the results; elsewhere each result is a line as soon as it is known.
type Text struct {
	options Options
	palette palette
	started time.Time
	stop    func()

	mu      sync.Mutex
	out     output
	now     activity
	written bool
	drawn   bool // a frame is on the screen, below the cursor
	// opening is the start of a play that has shown nothing yet, and so has no heading.
	opening  *event.Event
	quiet    bool
	alike    alike
	looped   map[string][]failure // hosts whose loop items were shown, with the problems among them
	failures []failedTask
}

// NewText reports to w.
func NewText(w io.Writer, options Options) *Text {
	t := &Text{
		options: options, palette: palette(options.Color), started: time.Now(), out: output{w: w},
		looped: map[string][]failure{},
	}
	ticker, done := time.NewTicker(frameTime), make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-ticker.C:
				t.tick()
			case <-done:
				return
			}
		}
	})
	t.stop = sync.OnceFunc(func() {
		ticker.Stop()
		close(done)
		running.Wait()
	})
	return t
}

func (t *Text) live() bool { return t.options.Size != nil }

// Event shows e.
func (t *Text) Event(e event.Event) {
	e = forPeople(e)
	t.mu.Lock()
	defer t.mu.Unlock()
	switch p := t.palette; e.Kind {
	case event.PlayStart:
		t.releaseAlike()
		if t.opening, t.quiet = &e, e.Quiet && t.options.Verbosity == 0; t.options.Verbosity > 0 {
			t.open()
		} else if len(e.Hosts) == 0 {
			t.opening = nil
		}
	case event.TaskStart:
		t.releaseAlike()
	case event.ItemResult, event.HostResult:
		t.result(e)
	case event.Warning:
		if t.live() && t.now.busy[e.Host] != nil && len(t.now.place) > 1 {
			t.alike.warnings.add(e.Message, e.Host)
		} else {
			t.print(p.labelled(caution, "warning", prefix(e.Host)+e.Message))
		}
	case event.Notice:
		t.releaseAlike()
		t.print(p.labelled(aside, "note", e.Message))
	case event.Recap:
		t.recap(e)
	}
	t.now.follow(e)
	if e.Kind == event.HostResult && t.now.done >= len(t.now.place) {
		t.releaseAlike()
	}
	if !t.live() {
		t.out.flush()
	}
}

func (t *Text) print(text string) {
	if text != "" {
		t.open()
		t.erase()
		t.out.held.WriteString(text)
		t.written = true
	}
}

func (t *Text) open() {
	if e := t.opening; e != nil {
		t.opening = nil
		t.heading("PLAY "+oneLine(e.Play), *e, count(len(e.Hosts), "host"))
	}
}

func (t *Text) heading(title string, e event.Event, notes ...string) {
	if t.written {
		t.print("\n")
	}
	if e.Check {
		notes = append(notes, "check mode")
	}
	line := t.palette.paint(strong, title)
	if len(notes) > 0 {
		line += " " + t.palette.paint(faint, "("+strings.Join(notes, ", ")+")")
	}
	t.print(line + "\n")
}

func (t *Text) result(e event.Event) {
	problems := failuresOf(e)
	if e.Kind == event.HostResult {
		shown, looped := t.looped[e.Host]
		delete(t.looped, e.Host)
		if len(shown) > 0 {
			problems = nil // they only say that items failed
		}
		if failed(e) && !e.Ignored {
			t.failures = append(t.failures, failedTask{e.Host, slices.Concat(shown, problems)})
		}
		if looped && len(problems) == 0 {
			return
		}
	}
	if e.Status == event.Skipped && t.options.Verbosity == 0 {
		return
	}
	if e.Kind == event.ItemResult {
		t.looped[e.Host] = append(t.looped[e.Host], problems...)
	}
	r := result{headline: t.palette.headline(e), details: t.palette.details(e, t.options.Verbosity)}
	if t.options.Answers && t.options.Verbosity == 0 && !failed(e) {
		r.details += answer(e)
	}
	if t.quiet && e.Status == event.OK && r.details == "" {
		return
	}
	if e.Delegate != e.Host {
		r.delegate = e.Delegate
	}
	if t.live() && (!failed(e) || e.Ignored) {
		t.alike.add(r, e)
		return
	}
	t.print(r.text(t.palette, oneLine(e.Host), ""))
	if !e.Ignored {
		for _, f := range problems {
			t.print(t.palette.problem(f.problem, e.Host, f.task))
		}
	}
}

func (t *Text) releaseAlike() { t.print(t.alike.release(t.palette, &t.now, t.options.Verbosity > 0)) }

func (t *Text) recap(e event.Event) {
	t.releaseAlike()
	t.opening = nil
	t.print(t.palette.repeatFailures(e.Totals, t.failures))
	if t.live() {
		t.heading("RECAP", e, duration(time.Since(t.started)))
	} else {
		t.heading("RECAP", e)
	}
	t.print(t.palette.totals(e.Totals, t.live()))
	t.print(t.palette.pending(e.Pending))
}

func (t *Text) tick() {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.out.paused:
	case t.live():
		t.draw()
	default:
		t.print(t.now.waitLines(t.palette))
	}
	t.out.flush()
}

// draw leaves the cursor above the frame. Erasing it then needs no count of lines, which a
// resized window would make wrong.
func (t *Text) draw() {
	t.erase()
	width, height := t.options.Size()
	if lines := t.now.frame(t.palette, width-1, min(height-2, max(height/2, 4))); len(lines) > 0 {
		if !t.quiet {
			t.open()
		}
		fmt.Fprintf(&t.out.held, "\n%s\r\x1b[%dA", strings.Join(lines, "\n"), len(lines))
		t.drawn = true
	}
}

func (t *Text) erase() {
	if t.drawn {
		t.out.held.WriteString("\r\x1b[J")
		t.drawn = false
	}
}

// Pause clears the frame and holds output back until resume is called.
func (t *Text) Pause() (resume func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.settle()
	t.out.paused = true
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.out.paused = false
	}
}

func (t *Text) settle() {
	t.releaseAlike()
	t.erase()
	t.out.paused = false
	t.out.flush()
}

// Close leaves only finished results on the screen.
func (t *Text) Close() error {
	t.stop()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.settle()
	return t.out.err
}
