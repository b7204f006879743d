package report

import (
	"fmt"
	"strings"
	"time"

	"charm.land/lipgloss/v2"
)

// Only the terminal's own colours are used, so that they suit light and dark themes alike.
var (
	normal  = lipgloss.NewStyle().TabWidth(lipgloss.NoTabConversion)
	strong  = normal.Bold(true)
	faint   = normal.Faint(true)
	good    = normal.Foreground(lipgloss.Green)
	altered = normal.Foreground(lipgloss.Yellow)
	bad     = normal.Foreground(lipgloss.Red)
	alarm   = bad.Bold(true)
	aside   = normal.Foreground(lipgloss.Cyan)
	caution = normal.Foreground(lipgloss.Magenta)
)

// palette styles single lines of printable text, if it is true.
type palette bool

func (p palette) paint(style lipgloss.Style, text string) string {
	if !p || text == "" {
		return text
	}
	return style.Render(text)
}

func padRight(text string, width int) string {
	return text + strings.Repeat(" ", max(width-lipgloss.Width(text), 0))
}

func fit(line string, width int) string {
	switch {
	case lipgloss.Width(line) <= width:
		return line
	case width < 2:
		return ""
	}
	return normal.MaxWidth(width-1).Render(line) + "…"
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func duration(d time.Duration) string { return d.Truncate(time.Second).String() }

// glance is the width of a list of hosts that is still quick to read.
const glance = 50

// someOf lists the names that fit in about width columns, at least one, and counts the rest.
func someOf(names []string, width int) string {
	rest := func(shown int) string {
		if shown == len(names) {
			return ""
		}
		return fmt.Sprintf(" and %d more", len(names)-shown)
	}
	shown := min(len(names), 1)
	for n, used := 1, -len(", "); n <= len(names) && used <= width; n++ {
		if used += len(", ") + len(names[n-1]); used+len(rest(n)) <= width {
			shown = n
		}
	}
	return oneLine(strings.Join(names[:shown], ", ")) + rest(shown)
}
