package bridge

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// markup matches the likes of C(text) and O(name).
var markup = regexp.MustCompile(`\b(?:C|O|V|M|I|E|RV)\(([^()]*)\)`)

// Reference describes the module in Markdown, from its own documentation.
func (m *Module) Reference() string {
	docs := m.Documentation()
	text := fmt.Sprintf("## %s\n\n", m.Name)
	if docs.Summary != "" {
		text += strings.TrimSuffix(docs.Summary, ".") + ". "
	}
	if m.CheckAction(value.NewDict("remote_src", true)) != nil {
		text += "It needs an action plugin, so runner cannot run it.\n"
	} else {
		text += fmt.Sprintf("It is not built in, and runs through the bridge from %s.\n", diag.ShortPath(m.Path))
	}
	for i, name := range slices.Sorted(maps.Keys(docs.Options)) {
		option := docs.Options[name]
		notes := []string{cmp.Or(option.Type, "str")}
		if len(option.Choices) > 0 {
			notes[0] = "`" + strings.Join(option.Choices, "`, `") + "`"
		}
		if isTrue(option.Required) {
			notes = append(notes, "required")
		}
		if option.Default != nil {
			notes = append(notes, fmt.Sprintf("default `%v`", option.Default))
		}
		if len(option.Aliases) > 0 {
			notes = append(notes, "also `"+strings.Join(option.Aliases, "`, `")+"`")
		}
		if i == 0 {
			text += "\n"
		}
		description := strings.Join(strings.Fields(strings.Join(option.Description, " ")), " ")
		text += fmt.Sprintf("- `%s` (%s): %s\n", name, strings.Join(notes, "; "), markup.ReplaceAllString(description, "`$1`"))
	}
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) && c != '\n' {
			return -1
		}
		return c
	}, text)
}
