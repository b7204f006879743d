package report

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func randomOverview(random *rand.Rand) Overview {
	o := Overview{Title: "title", Header: []string{"HOST", "STATE"}}
	for i := range 8 {
		o.Facts = append(o.Facts, Fact{fmt.Sprint("fact", i), strings.Repeat("long\n\x1b[2J", random.IntN(20))})
	}
	kinds, troubled := 1+random.IntN(30), random.Float64()
	for i := range random.IntN(1 << random.IntN(8)) {
		row := Row{Host: fmt.Sprintf("host-%d.", i), Cells: []string{fmt.Sprint("state\r", random.IntN(kinds))}}
		if random.Float64() < troubled {
			row.Level = Level(1 + random.IntN(2))
			o.Notes = append(o.Notes, Note{row.Level, fmt.Sprint("kind", random.IntN(kinds)), row.Host,
				strings.Repeat("cause\x1b ", random.IntN(60)), strings.Repeat("hint\n", random.IntN(50))})
		}
		o.Rows = append(o.Rows, row)
	}
	o.Rows = append(o.Rows, Row{"gravest", []string{"down"}, Fault})
	o.Notes = append(o.Notes, Note{Fault, "broken", "gravest", "it is down", "start it"})
	return o
}

func TestAnOverviewFitsItsScreenAndKeepsTheGravest(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 3))
	for range 150 {
		o, screen := randomOverview(random), Screen{Width: 80 + random.IntN(60), Height: 24 + random.IntN(30)}
		var short, whole strings.Builder
		if o.Write(&short, screen) != nil || o.Write(&whole, Screen{Width: 80}) != nil {
			t.Fatal("a write failed")
		}
		used := 0
		for line := range strings.Lines(short.String()) {
			used += max((len([]rune(line))-1+screen.Width-1)/screen.Width, 1)
		}
		if text := short.String(); used >= screen.Height || !strings.Contains(text, "\ngravest ") ||
			!strings.Contains(text, "fault: gravest: broken: it is down\nhint: start it\n") || strings.ContainsAny(text+whole.String(), "\x1b\r") {
			t.Fatalf("%d lines on %+v:\n%s", used, screen, text)
		}
		for _, row := range o.Rows {
			if got, want := strings.Count(whole.String(), row.Host), 1+min(int(row.Level), 1); got != want {
				t.Fatalf("%s is there %d times, want %d:\n%s", row.Host, got, want, &whole)
			}
		}
	}
}
