package report

import (
	"encoding/xml"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/event"
	"example.com/runner/internal/value"
)

// recordOf is a failed run with text in every place that a user or a host fills.
func recordOf(text string) *Record {
	r := NewRecord()
	e := event.Event{Time: time.Now(), Play: text, Task: text, Source: text, Host: text, Delegate: text + "d", Item: text, Message: text,
		Status: event.Failed, Errors: []event.Problem{{Source: text, Cause: text, Hint: text}},
		Changes: []event.Change{{Summary: text, Disrupts: text + "!", Diff: "@@ -1 +1 @@\n+" + text}},
		Values:  value.NewDict("stdout", text), Totals: []event.Totals{{Host: text, Failed: 1}},
		Pending: []event.Pending{{Host: text, Handler: text, Machine: text, Clear: text}}}
	for _, e.Kind = range []event.Kind{event.PlayStart, event.TaskStart, event.ItemResult, event.HostResult, event.Warning, event.Recap} {
		r.Event(e)
	}
	r.End(text, errors.New(text))
	return r
}

// markup lists the kinds of element and attribute in a document, and returns its text.
func markup(t *testing.T, write func(io.Writer) error, strict bool) (kinds []string, text string) {
	t.Helper()
	var document strings.Builder
	if err := write(&document); err != nil {
		t.Fatal(err)
	}
	decoder := xml.NewDecoder(strings.NewReader(document.String()))
	decoder.Strict, decoder.AutoClose = strict, xml.HTMLAutoClose
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return slices.Compact(slices.Sorted(slices.Values(kinds))), text
		} else if err != nil {
			t.Fatalf("%v in\n%s", err, document.String())
		}
		switch token := token.(type) {
		case xml.StartElement:
			kinds = append(kinds, token.Name.Local)
			for _, attribute := range token.Attr {
				kinds = append(kinds, token.Name.Local+" "+attribute.Name.Local)
			}
		case xml.CharData:
			text += string(token)
		}
	}
}

func TestTextStaysTextInReports(t *testing.T) {
	pieces := []string{"<script>", "</pre>", `"`, "' onload='", "<img src=x>", "&amp;", "]]>", "<!--", "\x1b[31m", "\x00", "\xff", "\u202e", "{{.}}", "é"}
	r := rand.New(rand.NewPCG(5, 6))
	for name, write := range map[string]func(*Record, io.Writer) error{"HTML": (*Record).HTML, "JUnit": (*Record).JUnit} {
		of := func(text string) ([]string, string) {
			return markup(t, func(w io.Writer) error { return write(recordOf(text), w) }, name == "JUnit")
		}
		want, _ := of("plain")
		for range 60 {
			text := "x"
			for range 4 {
				text += pieces[r.IntN(len(pieces))]
			}
			got, shown := of(text)
			if !slices.Equal(got, want) || !strings.Contains(shown, Printable(text)) || Printable(shown) != shown {
				t.Fatalf("%s: %q gave the markup %q and the text\n%s", name, text, got, shown)
			}
		}
	}
}

func TestTimelinePlacesTasksInTheRun(t *testing.T) {
	r := NewRecord()
	at := func(seconds time.Duration) time.Time { return r.started.Add(seconds * time.Second) }
	r.Event(event.Event{Kind: event.PlayStart, Time: at(0)})
	r.Event(event.Event{Kind: event.TaskStart, Task: "slow"})
	r.Event(event.Event{Kind: event.TaskStart, Task: "quick"})
	r.Event(event.Event{Kind: event.HostResult, Task: "slow", Host: "a", Status: event.Changed, Time: at(30), Seconds: 20})
	r.Event(event.Event{Kind: event.Recap, Totals: []event.Totals{{Host: "a", Changed: 1}}})
	r.ended = at(40)
	want := []span{{Left: "25.00", Width: "50.00", Label: "slow: changed, 20s", Outcome: "changed", Link: "p0-0"}}
	if p := r.page(); !slices.Equal(p.Lanes[0].Spans, want) || p.Ticks[1].Label != "10s" || p.Ticks[1].Left != "25.00" {
		t.Errorf("got %+v and the ticks %+v", p.Lanes, p.Ticks)
	}
}
