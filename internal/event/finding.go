package event

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/diag"
)

// Severity says what a finding means for a run.
type Severity string

// The severities.
const (
	Fails    Severity = "error"   // a run that reaches it fails
	Doubtful Severity = "warning" // a run may do something else than was meant
	Note     Severity = "note"    // nothing is wrong
)

// Finding is a problem that lint found. Line and Column are 0 if it is about a whole file.
type Finding struct {
	Severity Severity `json:"severity"`
	File     string   `json:"file,omitempty"`
	Line     int      `json:"line,omitempty"`
	Column   int      `json:"column,omitempty"`
	Cause    string   `json:"cause"`
	Hint     string   `json:"hint,omitempty"`
}

// Pos is where the finding is.
func (f Finding) Pos() diag.Pos { return diag.Pos{File: f.File, Line: f.Line, Column: f.Column} }

// Findings makes one of each error that is joined in err.
func Findings(severity Severity, err error) (findings []Finding) {
	for _, one := range diag.Split(err) {
		pos, has := diag.PosOf(one)
		cause := one.Error()
		if has {
			cause = strings.Replace(cause, pos.String()+": ", "", 1)
		}
		findings = append(findings, Finding{severity, pos.File, pos.Line, pos.Column, cause, diag.HintOf(one)})
	}
	return findings
}

var startsWithPosition = regexp.MustCompile(`(?s)^([^\n]+?):(\d{1,9}):(\d{1,9}): (.*)`)

// WarningFinding makes one of a warning's message, which may start with a position.
func WarningFinding(message string) Finding {
	m := startsWithPosition.FindStringSubmatch(message)
	if m == nil {
		return Finding{Severity: Doubtful, Cause: message}
	}
	line, _ := strconv.Atoi(m[2]) // nine digits fit
	column, _ := strconv.Atoi(m[3])
	return Finding{Severity: Doubtful, File: m[1], Line: line, Column: column, Cause: m[4]}
}

// SortFindings orders findings by position, and keeps one of those that say the same.
func SortFindings(findings []Finding) []Finding {
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Cause, b.Cause))
	})
	return slices.CompactFunc(findings, func(a, b Finding) bool { return a.Pos() == b.Pos() && a.Cause == b.Cause })
}
