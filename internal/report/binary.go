package report

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"example.com/runner/internal/event"
)

// maxSpelt is listed in docs/limits.md. Spelling out megabytes of binary output takes gigabytes.
const maxSpelt = 1_000_000

// shownEnd is the end of text in which Printable has at most maxSpelt characters to spell out.
func shownEnd(text string) string {
	for rest, spelt := text, 0; len(rest)+spelt > maxSpelt; {
		c, size := utf8.DecodeLastRuneInString(rest)
		if c == utf8.RuneError || steers(c) && c != '\n' && c != '\r' && c != '\t' {
			if spelt++; spelt > maxSpelt {
				return fmt.Sprintf("(after %d bytes of binary text) %s", len(rest), text[len(rest):])
			}
		}
		rest = rest[:len(rest)-size]
	}
	return text
}

func shownProblems(problems []event.Problem) []event.Problem {
	problems = slices.Clone(problems)
	for i := range problems {
		problems[i].Cause = shownEnd(problems[i].Cause)
	}
	return problems
}

// forPeople is e with only the end of any long binary text. Secrets are masked by now, so none is cut in two.
func forPeople(e event.Event) event.Event {
	e.Message, e.Errors = shownEnd(e.Message), shownProblems(e.Errors)
	for name, v := range e.Values.All() {
		if text, isText := v.(string); isText && len(text) > maxSpelt {
			e.Values = e.Values.Clone()
			e.Values.Set(name, shownEnd(text))
		}
	}
	return e
}
