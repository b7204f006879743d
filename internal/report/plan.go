package report

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"example.com/runner/internal/event"
	"example.com/runner/internal/value"
)

// Plan reads a run in check mode and, at its end, says host by host what a real run would do.
type Plan struct {
	w       io.Writer
	palette palette
	json    bool

	mu       sync.Mutex
	steps    map[string][]planStep
	looped   map[string]bool // hosts whose current task has reported its items
	count    int
	warnings []string
	recap    *event.Event
}

// planStep is a task that would do something, cannot be foreseen, or would be refused.
type planStep struct {
	// Order counts over all hosts, and so shows which host comes first.
	Order   int             `json:"order"`
	Outlook string          `json:"outlook"`
	Play    string          `json:"play"`
	Task    string          `json:"task"`
	Source  string          `json:"source,omitempty"`
	Message string          `json:"message,omitempty"`
	Changes []event.Change  `json:"changes,omitempty"`
	Errors  []event.Problem `json:"errors,omitempty"`

	shown event.Event
}

type hostPlan struct {
	Host  string     `json:"host"`
	Steps []planStep `json:"steps"`
	// Disruptions are the stops, restarts, drains and reboots among the steps, in order.
	Disruptions []string `json:"disruptions"`
}

// The outlooks of a step.
const (
	wouldChange = "change"
	deferred    = "deferred"
	unknown     = "unknown"
	refused     = "refused"
)

// NewPlan reports to w, as text or as one JSON object.
func NewPlan(w io.Writer, color, asJSON bool) *Plan {
	return &Plan{w: w, palette: palette(color), json: asJSON, steps: map[string][]planStep{}, looped: map[string]bool{}}
}

// Event takes note of e.
func (p *Plan) Event(e event.Event) {
	e = forPeople(e)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e.Kind {
	case event.Warning, event.Notice:
		p.warnings = append(p.warnings, prefix(e.Host)+e.Message)
	case event.Recap:
		p.recap = &e
	case event.ItemResult:
		p.looped[e.Host] = true
		p.add(e)
	case event.HostResult:
		if !p.looped[e.Host] {
			p.add(e)
		}
		delete(p.looped, e.Host)
	}
}

func (p *Plan) add(e event.Event) {
	step := planStep{Play: e.Play, Task: taskName(e), Source: e.Source, Message: e.Message, Changes: e.Changes, Errors: e.Errors, shown: e}
	switch {
	case failed(e) && !e.Ignored:
		step.Outlook = refused
	case e.Status == event.Changed:
		step.Outlook = wouldChange
	case e.Status == event.Deferred:
		step.Outlook = deferred
	case e.Status == event.Skipped && len(e.Changes) > 0:
		step.Outlook = unknown
	default:
		return
	}
	p.count++
	step.Order = p.count
	p.steps[e.Host] = append(p.steps[e.Host], step)
}

// Drift reports whether a real run is known to have something to do. Commands, which always run, do not count.
func (p *Plan) Drift() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.drift()
}

func (p *Plan) drift() bool {
	for _, steps := range p.steps {
		if slices.ContainsFunc(steps, func(s planStep) bool { return s.Outlook == wouldChange || s.Outlook == deferred }) {
			return true
		}
	}
	return p.recap != nil && slices.ContainsFunc(p.recap.Pending, func(pending event.Pending) bool { return pending.Claimed })
}

// Pause has nothing to hold back, since a plan is written at the end.
func (p *Plan) Pause() (resume func()) { return func() {} }

// Close writes the plan, unless the run never started.
func (p *Plan) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.recap == nil {
		return nil
	}
	if !p.json {
		_, err := io.WriteString(p.w, p.text())
		return err
	}
	lines := NewJSON(p.w)
	lines.write(struct {
		Format   int             `json:"format"`
		Kind     string          `json:"event"`
		Drift    bool            `json:"drift"`
		Hosts    []hostPlan      `json:"hosts"`
		Pending  []event.Pending `json:"pending,omitempty"`
		Warnings []string        `json:"warnings,omitempty"`
	}{formatVersion, "plan", p.drift(), p.hosts(), p.recap.Pending, p.warnings})
	return lines.Close()
}

// hosts are in the order of their turns: by the last disruption, or without one by the last step.
func (p *Plan) hosts() []hostPlan {
	hosts, lastDisruption := []hostPlan{}, map[string]int{}
	for _, totals := range p.recap.Totals {
		host := hostPlan{Host: totals.Host, Steps: append([]planStep{}, p.steps[totals.Host]...), Disruptions: []string{}}
		for _, step := range host.Steps {
			for _, change := range step.Changes {
				if change.Disrupts != "" && step.Outlook != refused {
					host.Disruptions = append(host.Disruptions, change.Disrupts)
					lastDisruption[host.Host] = step.Order
				}
			}
		}
		hosts = append(hosts, host)
	}
	last := func(h hostPlan) int {
		if len(h.Steps) == 0 {
			return p.count + 1
		}
		return cmp.Or(lastDisruption[h.Host], h.Steps[len(h.Steps)-1].Order)
	}
	slices.SortStableFunc(hosts, func(a, b hostPlan) int { return cmp.Compare(last(a), last(b)) })
	return hosts
}

func (p *Plan) text() string {
	var b strings.Builder
	var quiet, disrupted, texts []string
	alike := map[string][]string{}
	for _, host := range p.hosts() {
		if len(host.Steps) == 0 {
			quiet = append(quiet, host.Host)
			continue
		}
		if len(host.Disruptions) > 0 {
			disrupted = append(disrupted, "  "+oneLine(host.Host+": "+strings.Join(host.Disruptions, ", "))+"\n")
		}
		var steps strings.Builder
		for _, step := range host.Steps {
			steps.WriteString(p.step(step))
		}
		text := withoutName(steps.String(), host.Host)
		if alike[text] = append(alike[text], host.Host); len(alike[text]) == 1 {
			texts = append(texts, text)
		}
	}
	for _, text := range texts {
		name, heading := oneLine(alike[text][0]), oneLine(strings.Join(alike[text], ", "))
		if len(alike[text]) > 1 {
			name = "HOST"
		}
		b.WriteString(p.palette.paint(strong, heading) + "\n" + strings.ReplaceAll(text, ownName, name) + "\n")
	}
	for _, warning := range p.warnings {
		b.WriteString(p.palette.labelled(caution, "warning", warning))
	}
	b.WriteString(p.palette.pending(p.recap.Pending))
	if len(quiet) > 0 {
		fmt.Fprintf(&b, "Nothing to do on %s.\n", someOf(quiet, 2*glance))
	}
	if len(disrupted) > 0 {
		b.WriteString(p.palette.paint(caution, "Disruptions, in order:") + "\n" + strings.Join(disrupted, ""))
	} else if p.count > 0 {
		b.WriteString("No stop, restart, drain or reboot is foreseen.\n")
	}
	return b.String()
}

// ownName stands for a host's name in its steps. Text for people never holds it.
const ownName = "\x00"

// withoutName lets the steps of hosts be equal although each names its own Node.
func withoutName(steps, host string) string {
	return regexp.MustCompile(`(node |pods on )`+regexp.QuoteMeta(oneLine(host))+`([\n\x1b])`).ReplaceAllString(steps, "${1}"+ownName+"${2}")
}

func (p *Plan) step(step planStep) string {
	look := altered
	switch step.Outlook {
	case refused:
		look = alarm
	case deferred, unknown:
		look = aside
	}
	text := p.palette.status(look, step.Outlook) + step.Task + "\n" + p.palette.details(step.shown, 0)
	for _, problem := range step.Errors {
		for _, line := range value.Lines(p.palette.problem(problem)) {
			text += margin + line + "\n"
		}
	}
	return text
}
