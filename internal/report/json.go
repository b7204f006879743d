package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"example.com/runner/internal/event"
	"example.com/runner/internal/value"
)

// formatVersion goes up when a field is removed or changes its meaning.
const formatVersion = 1

// JSON writes one object a line.
type JSON struct {
	mu  sync.Mutex
	out output
}

// NewJSON reports to w.
func NewJSON(w io.Writer) *JSON { return &JSON{out: output{w: w}} }

// Event writes e.
func (j *JSON) Event(e event.Event) {
	values := e.Values
	e.Values, e.Errors = nil, shownProblems(e.Errors)
	j.writeWith(struct {
		Format int `json:"format"`
		event.Event
	}{formatVersion, e}, values)
}

// Error writes why the run could not start or go on.
func (j *JSON) Error(err error) {
	j.Event(event.Event{Kind: "error", Time: time.Now(), Errors: problemsOf(err)})
}

// Outline writes a line for each play.
func (j *JSON) Outline(plays []Play) {
	for _, play := range plays {
		j.write(struct {
			Format int    `json:"format"`
			Kind   string `json:"event"`
			Play
		}{formatVersion, "outline", play})
	}
}

func (j *JSON) write(object any) { j.writeWith(object, nil) }

// writeWith adds the values, if there are any, a piece at a time: a command's output can be a gigabyte in JSON.
func (j *JSON) writeWith(object any, values *value.Dict) {
	data, err := json.Marshal(object)
	j.mu.Lock()
	defer j.mu.Unlock()
	if err == nil && values != nil {
		data, err = value.AppendJSON(append(data[:len(data)-1], `,"values":`...), values, j.drain)
		data = append(data, '}')
	}
	if err != nil {
		j.out.err = cmp.Or(j.out.err, err)
		return
	}
	j.drain(append(data, '\n'))
}

func (j *JSON) drain(data []byte) []byte {
	json.HTMLEscape(&j.out.held, []byte(printableJSON(data)))
	j.out.flush()
	return data[:0]
}

// printableJSON escapes DEL, the C1 controls and direction marks, which JSON lets through and a
// terminal would act on.
func printableJSON(data []byte) string {
	if !bytes.ContainsFunc(data, func(c rune) bool { return steers(c) && c != '\n' }) {
		return string(data)
	}
	var b strings.Builder
	for _, c := range string(data) {
		if steers(c) && c != '\n' {
			fmt.Fprintf(&b, `\u%04x`, c)
		} else {
			b.WriteRune(c)
		}
	}
	return b.String()
}

// IndentedJSON is a mapping as a whole document.
func IndentedJSON(mapping *value.Dict) (string, error) {
	var indented bytes.Buffer
	data, err := mapping.MarshalJSON()
	if err == nil {
		err = json.Indent(&indented, data, "", "    ")
	}
	return printableJSON(indented.Bytes()) + "\n", err
}

// CompactJSON is a playbook value on one line.
func CompactJSON(v any) string {
	data, err := value.NewDict("", v).MarshalJSON()
	if err != nil {
		return oneLine(value.Repr(v))
	}
	return printableJSON(data[len(`{"":`) : len(data)-1])
}

// Pause holds lines back until resume is called.
func (j *JSON) Pause() (resume func()) {
	j.setPaused(true)
	return func() { j.setPaused(false) }
}

func (j *JSON) setPaused(paused bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.out.paused = paused
	j.out.flush()
}

// Close returns the first error in writing.
func (j *JSON) Close() error {
	j.setPaused(false)
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.out.err
}
