package report

import (
	"fmt"
	"io"
	"strings"

	"example.com/runner/internal/event"
)

// LintTotals is what lint read and found.
type LintTotals struct {
	Playbooks   int `json:"playbooks"`
	Roles       int `json:"roles"`
	Inventories int `json:"inventories"`
	Errors      int `json:"errors"`
	Warnings    int `json:"warnings"`
}

// Findings writes what lint found, and a line that sums it up.
func Findings(w io.Writer, findings []event.Finding, totals LintTotals, color bool) error {
	var b strings.Builder
	p := palette(color)
	for _, f := range findings {
		style := alarm
		switch f.Severity {
		case event.Doubtful:
			style = caution
		case event.Note:
			style = aside
		}
		b.WriteString(p.labelled(style, string(f.Severity), prefix(f.Pos().String())+f.Cause))
		if f.Hint != "" {
			b.WriteString(p.labelled(aside, "hint", f.Hint))
		}
	}
	var read []string
	for _, part := range []string{count(totals.Playbooks, "playbook"), count(totals.Roles, "role"), count(totals.Inventories, "inventory")} {
		if !strings.HasPrefix(part, "0") {
			read = append(read, strings.Replace(part, "inventorys", "inventories", 1))
		}
	}
	verdict := "no problems found"
	if totals.Errors+totals.Warnings > 0 {
		verdict = count(totals.Errors, "error") + ", " + count(totals.Warnings, "warning")
	}
	if len(findings) > 0 {
		b.WriteString("\n")
	}
	_, err := fmt.Fprintf(w, "%s%s: %s\n", b.String(), strings.Join(read, ", "), verdict)
	return err
}

// Findings writes a line for each finding, and one with the totals.
func (j *JSON) Findings(findings []event.Finding, totals LintTotals) {
	type head struct {
		Format int    `json:"format"`
		Kind   string `json:"event"`
	}
	for _, f := range findings {
		j.write(struct {
			head
			event.Finding
		}{head{formatVersion, "finding"}, f})
	}
	j.write(struct {
		head
		LintTotals
	}{head{formatVersion, "summary"}, totals})
}
