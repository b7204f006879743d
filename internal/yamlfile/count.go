package yamlfile

import (
	"fmt"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// checkSize refuses a text that has too many values, unread: yaml.v3 takes some 200 bytes for each.
func checkSize(file string, data []byte) error {
	if len(data) >= value.MaxValues/2 && countValues(data) > value.MaxValues {
		return diag.At(diag.Pos{File: file}, fmt.Errorf("the YAML has %w", value.ErrTooManyValues))
	}
	return nil
}

// countValues counts keys and values by the marks that bring them. Marks inside text count too.
func countValues(data []byte) (values int) {
	var open []byte // the brackets that are open on this line
	for i, c := range data {
		inMapping := len(open) > 0 && open[len(open)-1] == '{'
		standsAlone := i+1 == len(data) || data[i+1] <= ' '
		switch {
		case c == '\n':
			open = open[:0]
		case c == '{':
			values, open = values+2, append(open, c)
		case c == '[':
			values, open = values+1, append(open, c)
		case c == '}' || c == ']':
			open = open[:max(len(open)-1, 0)]
		case c == ',' && inMapping:
			values += 2
		case c == ',' || c == '-' && standsAlone:
			values++
		case !inMapping && (c == '?' && standsAlone || c == ':' && (standsAlone || i > 0 && data[i-1] == '"')):
			values += 2
		}
	}
	return values
}
