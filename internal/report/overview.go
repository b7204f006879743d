package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
)

// Screen is the room for an Overview. A Height of 0 is endless.
type Screen struct {
	Width, Height int
	Color         bool
}

// Level is how much something matters, from least to most.
type Level int

// The levels.
const (
	Fine Level = iota
	Attention
	Unknown
	Fault
)

func (l Level) String() string { return [...]string{"ok", "warning", "unknown", "fault"}[l] }

// MarshalText is the level's name.
func (l Level) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

func (l Level) style() lipgloss.Style { return [...]lipgloss.Style{good, altered, caution, alarm}[l] }

// Overview is the state of many hosts, which is folded until it fits one screen.
type Overview struct {
	Title  string
	Level  Level
	Header []string
	Rows   []Row
	Facts  []Fact
	Notes  []Note
}

// Row is one host. Rows with equal cells can share a line.
type Row struct {
	Host  string
	Cells []string
	Level Level
}

// Fact is a labelled line under the table.
type Fact struct{ Label, Text string }

// Note is a problem. One note can stand for the others of its Kind.
type Note struct {
	Level                   Level
	Kind, Host, Cause, Hint string
}

// Write draws the overview, the gravest first wherever something has to be left out.
func (o Overview) Write(w io.Writer, s Screen) error {
	p, room := palette(s.Color), math.MaxInt
	clip := func(line string, _ int) string { return line }
	if s.Height > 0 {
		const frame = 5 // the title, the header, two blank lines and the prompt
		room, clip = s.Height-frame-len(o.Facts), fit
	}
	notes := o.noteBlocks(p, s, clip, func(n Note) Note { n.Host = ""; return n })
	table := o.table(p, max(room-s.lines(notes...), room/3))
	if room -= len(table) - 1; s.lines(notes...) > room {
		notes = o.noteBlocks(p, s, clip, func(n Note) Note { return Note{Level: n.Level, Kind: n.Kind} })
	}
	if s.lines(notes...) > room {
		shown := 0
		for s.lines(notes[:shown+1]...) < room {
			shown++
		}
		notes = append(notes[:shown], fmt.Sprintf("and %d more; --all lists everything\n", len(notes)-shown))
	}
	lines := append([]string{p.paint(o.Level.style(), oneLine(o.Title))}, table...)
	lines = append(lines, "")
	labelWidth := 0
	for _, f := range o.Facts {
		labelWidth = max(labelWidth, len(f.Label))
	}
	for _, f := range o.Facts {
		lines = append(lines, p.paint(strong, padRight(f.Label, labelWidth))+"  "+oneLine(f.Text))
	}
	var b strings.Builder
	for _, line := range lines {
		b.WriteString(clip(line, s.Width) + "\n")
	}
	if len(notes) > 0 {
		b.WriteString("\n" + strings.Join(notes, ""))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// lines counts those that the terminal makes by wrapping. It is left to do that, so that a command can be copied.
func (s Screen) lines(blocks ...string) (n int) {
	for _, block := range blocks {
		for line := range strings.Lines(block) {
			n += 1 + max(lipgloss.Width(strings.TrimSuffix(line, "\n"))-1, 0)/s.Width
		}
	}
	return n
}

// fold gathers the items that have the same key, in the order of their first.
func fold[T any, K comparable](items []T, key func(T) K) (folds [][]T) {
	places := map[K]int{}
	for _, item := range items {
		place, seen := places[key(item)]
		if !seen {
			place, places[key(item)], folds = len(folds), len(folds), append(folds, nil)
		}
		folds[place] = append(folds[place], item)
	}
	return folds
}

// table is the header, and at most room lines.
func (o Overview) table(p palette, room int) []string {
	const hostsWidth = 22
	rows, more := o.Rows, 0
	if len(rows) > room {
		rows = nil
		for _, alike := range fold(o.Rows, func(r Row) string { return fmt.Sprintf("%d %q", r.Level, r.Cells) }) {
			var hosts []string
			for _, r := range alike {
				hosts = append(hosts, r.Host)
			}
			rows = append(rows, Row{someOf(hosts, hostsWidth), alike[0].Cells, alike[0].Level})
		}
	}
	if len(rows) > room {
		slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(b.Level, a.Level) })
		rows, more = rows[:room-1], len(rows)-room+1
	}
	cells, widths := [][]string{o.Header}, make([]int, len(o.Header))
	for _, r := range rows {
		cells = append(cells, append([]string{r.Host}, r.Cells...))
	}
	for _, row := range cells {
		for i, cell := range row {
			widths[i] = max(widths[i], lipgloss.Width(oneLine(cell)))
		}
	}
	var lines []string
	for n, row := range cells {
		line := ""
		for i, cell := range row {
			line += padRight(oneLine(cell), widths[i]+2)
		}
		if line = strings.TrimRight(line, " "); n == 0 {
			line = p.paint(faint, line)
		} else if level := rows[n-1].Level; level != Fine {
			line = p.paint(level.style(), line)
		}
		lines = append(lines, line)
	}
	if more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more rows; --all lists everything", more))
	}
	return lines
}

func (o Overview) noteBlocks(p palette, s Screen, clip func(string, int) string, key func(Note) Note) (blocks []string) {
	sorted := slices.SortedStableFunc(slices.Values(o.Notes), func(a, b Note) int { return cmp.Compare(b.Level, a.Level) })
	for _, notes := range fold(sorted, key) {
		first, hosts := notes[0], []string{}
		for _, n := range notes {
			if n.Cause == first.Cause && n.Hint == first.Hint {
				hosts = append(hosts, n.Host)
			}
		}
		about := someOf(hosts, glance/2)
		if s.Height == 0 {
			about = oneLine(strings.Join(hosts, ", "))
		}
		if others := len(notes) - len(hosts); others > 0 {
			about = strings.TrimSpace(fmt.Sprintf("%s (and %d alike)", about, others))
		}
		block := clip(p.paint(first.Level.style(), first.Level.String()+":")+" "+prefix(about, first.Kind)+oneLine(first.Cause), 3*s.Width) + "\n"
		if first.Hint != "" {
			block += clip(p.paint(aside, "hint:")+" "+oneLine(first.Hint), 2*s.Width) + "\n"
		}
		blocks = append(blocks, block)
	}
	return blocks
}

// Count is a number with its noun, such as "2 nodes".
func Count(n int, noun string) string { return count(n, noun) }
