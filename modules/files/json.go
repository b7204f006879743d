package files

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf16"
)

// pythonJSON spaces and escapes as Ansible does, so that a file that it wrote stays unchanged.
func pythonJSON(v any) (string, error) {
	var compact, out strings.Builder
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return "", err
	}
	var inString, escaped bool
	for _, r := range strings.TrimSpace(compact.String()) {
		switch {
		case r > '~':
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		case !inString && (r == ',' || r == ':'):
			out.WriteString(string(r) + " ")
		default:
			out.WriteRune(r)
		}
		inString = inString != (r == '"' && !escaped)
		escaped = r == '\\' && !escaped
	}
	return out.String(), nil
}
