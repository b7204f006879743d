// Package mask hides known secrets in text and values.
package mask

import (
	"fmt"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/runner/internal/value"
)

// Hidden stands where a secret was.
const Hidden = "********"

// Masker is safe for concurrent use. The zero value hides nothing.
type Masker struct {
	mu       sync.RWMutex
	secrets  map[string]bool
	finder   finder
	expected []func()
	standIns map[string]string // by name
	pinned   map[string]bool

	learning sync.Mutex // held while the expected work runs
}

// Add hides secret from now on: also line by line, folded, in base64, and however often it is quoted.
func (m *Masker) Add(secret string) {
	if secret = strings.TrimSpace(secret); secret == "" {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.secrets == nil {
		m.secrets = map[string]bool{}
	}
	if !m.secrets[secret] {
		m.secrets[secret] = true
		m.finder.add(secret)
	}
}

// AddAll hides every string and whole number in v.
func (m *Masker) AddAll(v any) {
	switch v := v.(type) {
	case string, int, *value.Numeral:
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

// Expect has learn run before anything more is masked. It is for secrets that take work to find out,
// which is then spread over all processors. learn may call Add and Expect, and must not mask.
func (m *Masker) Expect(learn func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.expected = append(m.expected, learn)
}

// ready finishes the expected work, and reports whether there is anything to hide.
func (m *Masker) ready() bool {
	m.learning.Lock()
	defer m.learning.Unlock()
	for {
		m.mu.Lock()
		work, hides := m.expected, len(m.secrets) > 0
		m.expected = nil
		m.mu.Unlock()
		if len(work) == 0 {
			return hides
		}
		var all errgroup.Group
		all.SetLimit(runtime.GOMAXPROCS(0))
		for _, learn := range work {
			all.Go(func() error { learn(); return nil })
		}
		_ = all.Wait() // none fails
	}
}

// Text returns text without secrets.
func (m *Masker) Text(text string) string {
	if !m.ready() {
		return text
	}
	return m.hide(text)
}

func (m *Masker) find(text string) []span {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.finder.find(text)
}

func (m *Masker) hide(text string) string { return blot(text, 0, m.find(text)) }

// blot replaces what the spans cover of a text that starts at offset.
func blot(text string, offset int, spans []span) string {
	var b strings.Builder
	done := 0
	for _, s := range spans {
		if s.from >= offset+len(text) {
			break
		}
		b.WriteString(text[done:max(s.from-offset, 0)])
		b.WriteString(Hidden)
		done = min(s.to-offset, len(text))
	}
	if done == 0 {
		return text
	}
	return b.String() + text[done:]
}

// Name is Text for the name of a host or group. Names that differ still do, by a number after them.
func (m *Masker) Name(name string) string {
	hidden := m.Text(name)
	if hidden == name {
		return name
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pinned[name] {
		return name
	}
	if m.standIns == nil {
		m.standIns = map[string]string{}
	}
	if m.standIns[name] == "" {
		m.standIns[name] = fmt.Sprintf("#%d", len(m.standIns)+1)
	}
	return hidden + m.standIns[name]
}

// Pin keeps Name from hiding those of the names that hold no secret so far. They are about to be shown,
// and a report follows a host by its name.
func (m *Masker) Pin(names []string) {
	for _, name := range names {
		if m.Text(name) == name {
			m.mu.Lock()
			if m.pinned == nil {
				m.pinned = map[string]bool{}
			}
			m.pinned[name] = true
			m.mu.Unlock()
		}
	}
}
