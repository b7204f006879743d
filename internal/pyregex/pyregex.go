// Package pyregex runs regular expressions written for Python's re module, lookaround
// included, under a time limit.
package pyregex

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dlclark/regexp2"
)

// Timeout is how long one call may spend matching.
const Timeout = 10 * time.Second

const (
	maxPattern = 1 << 20
	maxCached  = 4096
)

// Flags change how a pattern matches.
type Flags int

// The flags of the same names in Python.
const (
	IgnoreCase = Flags(regexp2.IgnoreCase)
	Multiline  = Flags(regexp2.Multiline)
	DotAll     = Flags(regexp2.Singleline)
)

// Regexp is a compiled pattern. It is safe for concurrent use.
type Regexp struct {
	pattern               string
	names                 map[string]int
	groups                int
	timeout               time.Duration
	anywhere              *regexp2.Regexp
	start, full, notEmpty func() (*regexp2.Regexp, error)
}

type cacheKey struct {
	pattern string
	flags   Flags
}

var (
	cache  sync.Map
	cached atomic.Int64
)

// Compile reads a pattern. Compiled patterns are cached.
func Compile(pattern string, flags Flags) (*Regexp, error) {
	key := cacheKey{pattern, flags}
	if re, ok := cache.Load(key); ok {
		return re.(*Regexp), nil
	}
	if len(pattern) > maxPattern {
		return nil, fmt.Errorf("a regular expression is longer than %d MiB", maxPattern>>20)
	}
	re, err := compile(pattern, flags, Timeout)
	if err != nil {
		return nil, fmt.Errorf("bad regular expression '%s': %w", pattern, err)
	}
	if cached.Add(1) > maxCached {
		cache.Clear()
		cached.Store(0)
	}
	cache.Store(key, re)
	return re, nil
}

func compile(pattern string, flags Flags, timeout time.Duration) (*Regexp, error) {
	t := translator{in: []rune(pattern), names: map[string]int{}, atom: -1}
	if err := t.translate(); err != nil {
		return nil, err
	}
	build := func(before, after string) (*regexp2.Regexp, error) {
		re, err := regexp2.Compile(before+string(t.out)+after, regexp2.RegexOptions(flags))
		if err != nil {
			// The library quotes the translated pattern, which the user never wrote.
			cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "error parsing regexp: "), " in `")
			return nil, fmt.Errorf("%s", cause)
		}
		re.MatchTimeout = timeout
		return re, nil
	}
	anywhere, err := build("", "")
	return &Regexp{
		pattern: pattern, names: t.names, groups: t.groups, timeout: timeout, anywhere: anywhere,
		start:    sync.OnceValues(func() (*regexp2.Regexp, error) { return build(`\A(?:`, `)`) }),
		full:     sync.OnceValues(func() (*regexp2.Regexp, error) { return build(`\A(?:`, `)\z`) }),
		notEmpty: sync.OnceValues(func() (*regexp2.Regexp, error) { return build(`\G(?:`, `)(?!\G)`) }),
	}, err
}

// Groups is the number of capturing groups.
func (r *Regexp) Groups() int { return r.groups }

// Search returns the first match anywhere in text, or nil.
func (r *Regexp) Search(text string) (*Match, error) {
	return r.first(text, func() (*regexp2.Regexp, error) { return r.anywhere, nil })
}

// Match returns the match at the start of text, or nil.
func (r *Regexp) Match(text string) (*Match, error) { return r.first(text, r.start) }

// FullMatch returns the match of all of text, or nil.
func (r *Regexp) FullMatch(text string) (*Match, error) { return r.first(text, r.full) }

// FindAll returns every match that does not overlap an earlier one.
func (r *Regexp) FindAll(text string) ([]*Match, error) {
	var all []*Match
	err := r.each(r.anywhere, text, func(m *Match) bool {
		all = append(all, m)
		return true
	})
	return all, err
}

func (r *Regexp) first(text string, program func() (*regexp2.Regexp, error)) (*Match, error) {
	re, err := program()
	if err != nil {
		return nil, err
	}
	var first *Match
	err = r.each(re, text, func(m *Match) bool {
		first = m
		return false
	})
	return first, err
}

func (r *Regexp) each(re *regexp2.Regexp, text string, yield func(*Match) bool) error {
	deadline := time.Now().Add(r.timeout)
	var offsets []int
	runes := []rune(text)
	found, err := re.FindRunesMatch(runes)
	for ; err == nil && found != nil && time.Now().Before(deadline); found, err = r.next(runes, found) {
		if offsets == nil {
			offsets = byteOffsets(text)
		}
		m := &Match{re: r, text: text, spans: make([][2]int, r.groups+1)}
		for i := range m.spans {
			m.spans[i] = [2]int{-1, -1}
			if group := found.GroupByNumber(i); group != nil && len(group.Captures) > 0 {
				m.spans[i] = [2]int{offsets[group.Index], offsets[group.Index+group.Length]}
			}
		}
		if !yield(m) {
			return nil
		}
	}
	if err != nil || found != nil {
		// Not the library's error, which quotes the text: that may be a secret.
		return fmt.Errorf("the regular expression '%s' took more than %s", r.pattern, r.timeout)
	}
	return nil
}

// next goes on as Python does: where a match was empty, a longer one may still start.
func (r *Regexp) next(text []rune, last *regexp2.Match) (*regexp2.Match, error) {
	if last.Length > 0 {
		return r.anywhere.FindRunesMatchStartingAt(text, last.Index+last.Length)
	}
	if last.Index == len(text) {
		return nil, nil
	}
	notEmpty, err := r.notEmpty()
	if err != nil {
		return nil, err
	}
	if longer, err := notEmpty.FindRunesMatchStartingAt(text, last.Index); longer != nil || err != nil {
		return longer, err
	}
	return r.anywhere.FindRunesMatchStartingAt(text, last.Index+1)
}

// byteOffsets maps the library's character positions to bytes, so that invalid UTF-8 survives.
func byteOffsets(text string) []int {
	offsets := make([]int, 0, len(text)+1)
	for i := range text {
		offsets = append(offsets, i)
	}
	return append(offsets, len(text))
}

// Match is one match.
type Match struct {
	re    *Regexp
	text  string
	spans [][2]int
}

// Span is where group n (0 for the whole match) lies, in bytes; -1, -1 if it took no part.
func (m *Match) Span(n int) (start, end int) {
	if n < 0 || n >= len(m.spans) {
		return -1, -1
	}
	return m.spans[n][0], m.spans[n][1]
}

// Group returns the text of group n (0 for the whole match) and whether it took part.
func (m *Match) Group(n int) (string, bool) {
	start, end := m.Span(n)
	if start < 0 {
		return "", false
	}
	return m.text[start:end], true
}

// Escape makes a pattern that matches text itself.
func Escape(text string) string {
	var b strings.Builder
	for i := range len(text) {
		if strings.IndexByte("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", text[i]) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(text[i])
	}
	return b.String()
}
