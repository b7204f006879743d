package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
)

// output collects text, writes it in one piece, and remembers the first failure.
type output struct {
	w      io.Writer
	held   bytes.Buffer
	paused bool
	err    error
}

func (o *output) flush() {
	if o.paused {
		return
	}
	if _, err := o.held.WriteTo(o.w); err != nil {
		o.err = cmp.Or(o.err, fmt.Errorf("write the output: %w", err))
		o.held.Reset()
	}
}
