package units

import (
	"regexp"
	"strings"
)

const quoted = `[ \t]*(?:'([^']*)'|"((?:\\(?s:.)|[^"\\])*)")`

var (
	// A value is any number of quoted parts, which may span lines, and then plain text, where a quote means nothing.
	assignment   = regexp.MustCompile(`(?m)^[ \t]*(\w+)[ \t]*=((?:` + quoted + `)*)[ \t]*((?:[ \t]*(?:\\(?s:.)|[^\\\s]))*)`)
	quotedPart   = regexp.MustCompile(quoted)
	plainEscape  = regexp.MustCompile(`\\(?:\n|(.))`)
	quotedEscape = regexp.MustCompile("\\\\(?:\n|([\"\\\\`$]))")
)

// parseEnvironmentFile reads one as systemd does, which is not quite as a shell does.
func parseEnvironmentFile(content string) map[string]string {
	variables := map[string]string{}
	for _, found := range assignment.FindAllStringSubmatch(content, -1) {
		var value strings.Builder
		for _, part := range quotedPart.FindAllStringSubmatch(found[2], -1) {
			value.WriteString(part[1] + quotedEscape.ReplaceAllString(part[2], "$1"))
		}
		variables[found[1]] = value.String() + plainEscape.ReplaceAllString(found[len(found)-1], "$1")
	}
	return variables
}
