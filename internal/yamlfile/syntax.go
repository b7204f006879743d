package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/runner/internal/diag"
)

var (
	yamlPrefix       = regexp.MustCompile(`^yaml: (line \d+: )?`)
	unquotedTemplate = regexp.MustCompile(`(:|-)\s+\{[{%]`)
)

// The search reads a text some thirty times.
const largestSearched = 512 << 10

// syntaxError finds the place of a mistake. yaml.v3 gives no column, and often the line where
// the enclosing block began, so this looks for the shortest start of the text that fails alike.
func syntaxError(file string, data []byte, err error) error {
	cause := yamlPrefix.ReplaceAllString(err.Error(), "")
	if len(data) > largestSearched {
		pos := diag.Pos{File: file}
		_, _ = fmt.Sscanf(err.Error(), "yaml: line %d:", &pos.Line) // some have none
		return diag.Hint(diag.Errorf(pos, "invalid YAML: %s", cause), "the mistake is on this line or the next, or further down in the block that starts there")
	}
	lines := bytes.SplitAfter(data, []byte("\n"))
	failsAlike := func(text []byte) bool {
		for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
			if other := decoder.Decode(new(yaml.Node)); other != nil {
				return !errors.Is(other, io.EOF) && other.Error() == err.Error()
			}
		}
	}
	index := sort.Search(len(lines)-1, func(i int) bool { return failsAlike(bytes.Join(lines[:i+1], nil)) })
	before, line := bytes.Join(lines[:index], nil), []rune(strings.TrimRight(string(lines[index]), "\r\n"))
	column := sort.Search(len(line), func(i int) bool {
		return failsAlike(append(before[:len(before):len(before)], string(line[:i+1])...))
	})
	if indent := len(line) - len([]rune(strings.TrimLeft(string(line), " "))); column == len(line) || column < indent {
		column = indent
	}
	pos := diag.Pos{File: file, Line: index + 1, Column: column + 1}
	return diag.Hint(diag.Errorf(pos, "invalid YAML: %s", cause), "%s", remedy(cause, string(lines[max(index-1, 0)]), string(line)))
}

func remedy(cause, before, line string) string {
	switch {
	case strings.HasPrefix(line, "```"):
		return "remove the ``` lines, which belong to the page that this was copied from"
	case strings.Contains(line+before, "\u00a0"):
		return "replace the no-break space (U+00A0) on this line or the one above with a plain space"
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t") || strings.Contains(cause, "tab character"):
		return "indent with spaces, not tabs"
	case unquotedTemplate.MatchString(line):
		return "put a value that starts with \"{{\" in quotes"
	case strings.Contains(cause, "mapping values"):
		return "check this line's indentation, and quote a value that holds \": \""
	case strings.Contains(cause, "escape"):
		return "use single quotes around text with backslashes"
	case strings.Contains(cause, "end of stream"), strings.Contains(cause, "','"):
		return "close the quote or bracket that is open here"
	case strings.Contains(cause, "anchor"):
		return "define the anchor above its alias, and quote text that starts with \"*\""
	}
	return "check the indentation and quotes of this line and the one above"
}

var jsonEscape = regexp.MustCompile(`\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\.`)

// plainJSONEscapes rewrites the two escapes of a JSON document that yaml.v3 refuses: \/ and surrogate pairs.
func plainJSONEscapes(data []byte) []byte {
	if !bytes.ContainsRune(data, '\\') || !json.Valid(data) {
		return data
	}
	return jsonEscape.ReplaceAllFunc(data, func(escape []byte) []byte {
		var text string
		if len(escape) == 2 && escape[1] != '/' || json.Unmarshal([]byte(`"`+string(escape)+`"`), &text) != nil {
			return escape
		}
		return []byte(text)
	})
}
