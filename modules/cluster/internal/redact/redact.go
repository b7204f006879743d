// Package redact hides credentials in the diffs of configuration. It goes by their shape, since the run
// cannot know an old one, or one that no vault holds.
package redact

import (
	"regexp"
	"slices"
	"strings"

	"example.com/runner/runner"
)

const (
	hidden  = "(hidden)"
	changed = "(hidden, changed)"
	// credentialName is the end of a key, flag or variable that holds a credential.
	credentialName = `(?i:pass(?:word|wd|phrase)|secret|token|(?:api|access|secret|private|license)[-_]?key|authorization|credentials?)`
)

var (
	// An assignment of YAML, JSON, TOML, a flag or an environment file. The value runs to the end of the line.
	assignment = regexp.MustCompile(credentialName + `["']?(?: *= *|: +)(\S.*)`)
	// The first of a pair of lines, as in a container's env.
	variableName = regexp.MustCompile(`^\s*(?:- )?name: \S*` + credentialName + `$`)
	pairedValue  = regexp.MustCompile(`^\s*value: (\S.*)`)
	harmless     = regexp.MustCompile(`^(true|false|null|""|''|\{\}|\[\]|\(hidden(, changed)?\))[,"]?$`)
	urlPassword  = regexp.MustCompile(`(://[^/\s:@]*:)[^/\s]+@`)
)

// Changes hides credentials in the texts of each diff.
func Changes(changes []runner.Change) []runner.Change {
	for i := range changes {
		changes[i].Before, changes[i].After = Diff(changes[i].Before, changes[i].After)
	}
	return changes
}

// Diff hides credentials in both texts. One that differs is marked as changed.
func Diff(before, after string) (shownBefore, shownAfter string) {
	old := map[string][]string{}
	var texts [2]strings.Builder
	for _, l := range split(before) {
		if l.secret != "" {
			old[l.shown] = append(old[l.shown], l.secret)
		}
		texts[0].WriteString(l.shown)
	}
	for _, l := range split(after) {
		if earlier := old[l.shown]; earlier != nil && !slices.Contains(earlier, l.secret) {
			l.shown = strings.Replace(l.shown, hidden, changed, 1)
		}
		texts[1].WriteString(l.shown)
	}
	return texts[0].String(), texts[1].String()
}

// line is what a diff may show of a line. If that hides something, secret is the original, with the lines that continue it.
type line struct{ shown, secret string }

func split(text string) (lines []line) {
	var previous string
	var continues func(next string) bool
	for whole := range strings.Lines(text) {
		content := strings.TrimSuffix(whole, "\n")
		if continues != nil && continues(content) {
			lines[len(lines)-1].secret += whole
			continue
		}
		if continues = nil; !mayHoldCredential(previous + content) {
			lines, previous = append(lines, line{shown: whole}), content
			continue
		}
		shown := urlPassword.ReplaceAllString(content, "${1}"+hidden+"@")
		found := assignment.FindStringSubmatchIndex(shown)
		if paired := pairedValue.FindStringSubmatchIndex(shown); paired != nil && variableName.MatchString(previous) {
			found = paired
		}
		switch {
		case strings.Contains(content, "-----BEGIN") && strings.Contains(content, "PRIVATE KEY-----"):
			shown, continues = shown[:strings.Index(shown, "-----BEGIN")]+hidden, untilKeyEnds(content)
			if found != nil && found[2] < len(shown) {
				shown = shown[:found[2]] + hidden
			}
		case found != nil && !harmless.MatchString(shown[found[2]:]):
			// YAML's long and multi-line values go on below their key.
			depth := len(content) - len(strings.TrimLeft(content, " -"))
			shown = shown[:found[2]] + hidden
			continues = func(next string) bool { return len(next)-len(strings.TrimLeft(next, " ")) > depth || next == "" }
		}
		l := line{shown: shown + whole[len(content):]}
		if shown != content {
			l.secret = whole
		}
		lines, previous = append(lines, l), content
	}
	return lines
}

// mayHoldCredential spares most lines of a large chart the patterns.
func mayHoldCredential(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc([]string{"pass", "secret", "token", "key", "authorization", "credential", "@"},
		func(word string) bool { return strings.Contains(text, word) })
}

func untilKeyEnds(first string) func(string) bool {
	last := first
	return func(next string) bool {
		open := !strings.Contains(last, "-----END")
		last = next
		return open
	}
}
