package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"example.com/runner/internal/event"
)

//go:embed page.html
var pageTemplate string

// maxLanes bounds the timeline, which has a box for each host's task. Hosts that failed come first.
const maxLanes = 100

type page struct {
	Format                  int
	Title, Verdict, Outcome string
	Started, Took           string
	Check                   bool
	Problems                []recordLine
	Failures                []pageTask
	Notes                   []string
	Ticks, PlaySpans        []span
	Lanes                   []lane
	MoreLanes               int
	Totals                  []event.Totals
	Plays                   []pagePlay
}

// span is a stretch of the run, in percent of the whole.
type span struct {
	Left, Width          string
	Label, Outcome, Link string
}

type lane struct {
	Host  string
	Spans []span
}

type pagePlay struct {
	ID, Name string
	Tasks    []pageTask
}

type pageTask struct {
	ID, Name, Source, Outcome, Counts, Took string
	Open                                    bool
	Results                                 []pageResult
}

// pageResult stands for all hosts that ended a task alike.
type pageResult struct {
	Outcome, Hosts string
	Lines          []recordLine
}

// outcomes are in the order in which they matter.
var outcomes = []string{"unreachable", "failed", "rescued", "ignored", "changed", "deferred", "ok", "skipped"}

// HTML writes one page that needs no other file and holds no script.
func (r *Record) HTML(w io.Writer) error {
	t, err := template.New("page").Parse(pageTemplate)
	if err != nil {
		return err
	}
	return t.Execute(w, r.page())
}

func (r *Record) page() page {
	p := page{Format: formatVersion, Title: oneLine(r.title), Check: r.check, Problems: problemLines(r.problems),
		Started: r.started.Format("2006-01-02 15:04:05 MST"), Took: took(r.ended.Sub(r.started)), Ticks: r.ticks()}
	p.Outcome, p.Verdict = r.verdict()
	spans := map[string][]span{}
	for i, play := range r.plays {
		shown, ended := pagePlay{ID: fmt.Sprint("p", i), Name: oneLine(play.name)}, r.ended
		if i+1 < len(r.plays) {
			ended = r.plays[i+1].started
		}
		p.PlaySpans = append(p.PlaySpans, r.span(play.started, ended, span{Label: shown.Name, Link: shown.ID}))
		for j, task := range play.tasks {
			if len(task.results) == 0 {
				continue
			}
			id := fmt.Sprintf("p%d-%d", i, j)
			shown.Tasks = append(shown.Tasks, taskOnPage(id, task, task.results))
			if stopped := slices.DeleteFunc(slices.Clone(task.results), func(r *recordedResult) bool { return !r.stopsHost() }); len(stopped) > 0 {
				p.Failures = append(p.Failures, taskOnPage(id, task, stopped))
			}
			for _, result := range task.results {
				if length := time.Duration(result.Seconds * float64(time.Second)); result.Status != event.Skipped {
					label := fmt.Sprintf("%s: %s, %s", taskName(task.Event), result.outcome(), took(length))
					spans[result.Host] = append(spans[result.Host], r.span(result.Time.Add(-length), result.Time, span{Label: label, Outcome: result.outcome(), Link: id}))
				}
			}
		}
		p.Plays = append(p.Plays, shown)
	}
	p.Totals = slices.Clone(r.totals)
	slices.SortStableFunc(p.Totals, func(a, b event.Totals) int { return min(b.Failed+b.Unreachable, 1) - min(a.Failed+a.Unreachable, 1) })
	for i, t := range p.Totals {
		if p.Totals[i].Host = oneLine(t.Host); i < maxLanes {
			p.Lanes = append(p.Lanes, lane{oneLine(t.Host), spans[t.Host]})
		}
	}
	p.MoreLanes = len(p.Totals) - len(p.Lanes)
	for _, note := range r.notes {
		p.Notes = append(p.Notes, Printable(prefix(note.Host)+note.Message))
	}
	if pending := strings.TrimSpace(palette(false).pending(r.pending)); pending != "" {
		p.Notes = append(p.Notes, pending)
	}
	return p
}

func (r *Record) verdict() (outcome, text string) {
	lost, changed := 0, 0
	for _, t := range r.totals {
		lost, changed = lost+min(t.Failed+t.Unreachable, 1), changed+min(t.Changed, 1)
	}
	of := " of " + count(len(r.totals), "host")
	switch {
	case len(r.problems) > 0 && len(r.plays) == 0:
		return "failed", "Did not start"
	case len(r.problems) > 0:
		return "failed", "Stopped early"
	case lost > 0:
		return "failed", fmt.Sprint("Failed on ", lost, of)
	case changed > 0 && r.check:
		return "changed", fmt.Sprint("Would change ", changed, of)
	case changed > 0:
		return "changed", fmt.Sprint("Changed ", changed, of)
	}
	return "ok", "No changes on " + count(len(r.totals), "host")
}

func taskOnPage(id string, task *recordedTask, results []*recordedResult) pageTask {
	shown := pageTask{ID: id, Name: taskName(task.Event), Source: oneLine(task.Source)}
	var alike gathered[[2]string]
	lines, counts, longest := map[[2]string][]recordLine{}, map[string]int{}, 0.0
	byHost := func(a, b *recordedResult) int { return cmp.Compare(a.Host, b.Host) }
	for _, result := range slices.SortedStableFunc(slices.Values(results), byHost) {
		own := result.lines()
		key, host := [2]string{result.outcome(), joinLines(own)}, result.Host
		if result.Delegate != "" && result.Delegate != host {
			host += " → " + result.Delegate
		}
		alike.add(key, oneLine(host))
		lines[key], longest = own, max(longest, result.Seconds)
		counts[result.outcome()]++
	}
	var parts []string
	for _, outcome := range outcomes {
		if counts[outcome] > 0 {
			shown.Outcome, parts = cmp.Or(shown.Outcome, outcome), append(parts, fmt.Sprint(counts[outcome], " ", outcome))
		}
		for _, key := range alike.keys {
			if key[0] == outcome {
				shown.Results = append(shown.Results, pageResult{outcome, strings.Join(alike.hosts[key], ", "), lines[key]})
			}
		}
	}
	shown.Counts, shown.Took = strings.Join(parts, ", "), took(time.Duration(longest*float64(time.Second)))
	shown.Open = shown.Outcome != "ok" && shown.Outcome != "skipped"
	return shown
}

func (r *Record) span(from, to time.Time, s span) span {
	percent := func(d time.Duration) string {
		return fmt.Sprintf("%.2f", min(max(100*float64(d)/float64(max(r.ended.Sub(r.started), 1)), 0), 100))
	}
	s.Left, s.Width = percent(from.Sub(r.started)), percent(to.Sub(from))
	return s
}

// ticks marks the time axis at round steps.
func (r *Record) ticks() (ticks []span) {
	whole, step := r.ended.Sub(r.started), time.Hour
	for _, candidate := range []time.Duration{10, 50, 100, 250, 500, 1e3, 2e3, 5e3, 1e4, 3e4, 6e4, 12e4, 3e5, 6e5, 18e5} {
		if step = candidate * time.Millisecond; whole/step < 8 {
			break
		}
	}
	step *= whole/step/8 + 1
	for at := time.Duration(0); at < whole-whole/20; at += step {
		ticks = append(ticks, r.span(r.started.Add(at), r.started.Add(at), span{Label: at.String()}))
	}
	return ticks
}

func took(d time.Duration) string {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	}
	return duration(d)
}
