// Package mask hides known secrets in text and values.
package mask

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"

	"example.com/runner/internal/value"
)

// Hidden stands where a secret was.
const Hidden = "********"

// A secret shorter than this is hidden only as a whole word, or it would garble all output.
const shortSecret = 6

// Masker is safe for concurrent use. The zero value hides nothing.
type Masker struct {
	mu      sync.Mutex
	secrets map[string]bool
	hide    func(string) string // nil when secrets has grown
}

// Add hides secret from now on: also line by line, in base64, and as lists, JSON, URLs and shells quote it.
func (m *Masker) Add(secret string) {
	secret = strings.TrimSpace(secret)
	m.mu.Lock()
	defer m.mu.Unlock()
	if secret == "" || m.secrets[secret] {
		return
	}
	if m.secrets == nil {
		m.secrets = map[string]bool{}
	}
	m.secrets[secret], m.hide = true, nil
	if len(secret) >= shortSecret {
		for _, form := range disguises(secret) {
			if len(form) >= shortSecret {
				m.secrets[form] = true
			}
		}
	}
}

func disguises(secret string) []string {
	repr := value.Repr(secret)
	escaped := url.QueryEscape(secret)
	forms := []string{repr[1 : len(repr)-1], jsonEscaped(secret, false), jsonEscaped(secret, true),
		escaped, strings.NewReplacer("+", "%20", "%2F", "/").Replace(escaped),
		strings.ReplaceAll(secret, "'", `'"'"'`), strings.ReplaceAll(secret, "'", `'\''`), strings.ReplaceAll(secret, "'", "''")}
	// Whole groups of three bytes encode the same whatever surrounds them.
	for skipped := range 3 {
		rest := secret[skipped:]
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
	}
	for line := range strings.Lines(secret) {
		forms = append(forms, strings.TrimSpace(line))
	}
	return forms
}

func jsonEscaped(text string, ascii bool) string {
	var b strings.Builder
	for _, c := range text {
		if i := strings.IndexRune("\"\\\b\f\n\r\t", c); i >= 0 {
			b.WriteString(`\` + `"\bfnrt`[i:i+1])
		} else if c < ' ' || c > '~' && ascii {
			for _, unit := range utf16.AppendRune(nil, c) {
				fmt.Fprintf(&b, `\u%04x`, unit)
			}
		} else {
			b.WriteRune(c)
		}
	}
	return b.String()
}

// AddAll hides every string in v.
func (m *Masker) AddAll(v any) {
	switch v := v.(type) {
	case string:
		m.Add(v)
	case int:
		m.Add(value.Text(v))
	case []any:
		for _, item := range v {
			m.AddAll(item)
		}
	case *value.Dict:
		for _, item := range v.All() {
			m.AddAll(item)
		}
	}
}

// Text returns text without secrets.
func (m *Masker) Text(text string) string {
	if hide := m.current(); hide != nil && text != "" {
		return hide(text)
	}
	return text
}

// Value returns v without secrets, leaving v as it is.
func (m *Masker) Value(v any) any {
	if hide := m.current(); hide != nil {
		return hideIn(v, hide)
	}
	return v
}

func hideIn(v any, hide func(string) string) any {
	switch v := v.(type) {
	case string:
		return hide(v)
	case int, float64:
		// A short number, such as an exit status, is no secret even if some secret spells it.
		if text := value.Text(v); len(text) > 3 && hide(text) != text {
			return Hidden
		}
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = hideIn(item, hide)
		}
		return items
	case *value.Dict:
		d := &value.Dict{}
		for key, item := range v.All() {
			if text, ok := key.(string); ok && len(text) > shortSecret {
				key = hide(text)
			}
			d.Set(key, hideIn(item, hide))
		}
		return d
	}
	return v
}

func (m *Masker) current() func(string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.hide == nil && len(m.secrets) > 0 {
		m.hide = compile(slices.Collect(maps.Keys(m.secrets)))
	}
	return m.hide
}

func compile(secrets []string) func(string) string {
	// Longest first, so that a secret that starts with another leaves no tail.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs, short []string
	var phrases []phrase
	for _, secret := range secrets {
		if words := strings.Fields(secret); len(words) > 1 && len(secret) >= shortSecret && len(secret) <= longestPhrase {
			phrases = append(phrases, newPhrase(words))
		}
		if len(secret) >= shortSecret {
			pairs = append(pairs, secret, Hidden)
		} else {
			short = append(short, wholeWord(secret))
		}
	}
	whole := strings.NewReplacer(pairs...)
	long := func(text string) string { return whole.Replace(hideFolded(text, phrases)) }
	if len(short) == 0 {
		return long
	}
	words := regexp.MustCompile(strings.Join(short, "|"))
	return func(text string) string { return words.ReplaceAllLiteralString(long(text), Hidden) }
}

var startsWord, endsWord = regexp.MustCompile(`^\w`), regexp.MustCompile(`\w$`)

func wholeWord(secret string) string {
	pattern := regexp.QuoteMeta(strings.ToValidUTF8(secret, "\uFFFD"))
	if startsWord.MatchString(secret) {
		pattern = `\b` + pattern
	}
	if endsWord.MatchString(secret) {
		pattern += `\b`
	}
	return pattern
}
