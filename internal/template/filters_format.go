package template

import (
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
)

var markupEscapes = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`)

var formatFilters = table{
	"to_json(indent?, sort_keys?, ensure_ascii?, separators?, vault_to_text?, preprocess_unsafe?)":      func(c *call) any { return toJSON(c, nil, false) },
	"to_nice_json(indent?, sort_keys?, ensure_ascii?, separators?, vault_to_text?, preprocess_unsafe?)": func(c *call) any { return toJSON(c, 4, true) },
	"tojson(indent?)": func(c *call) any { return markupEscapes.Replace(toJSON(c, nil, true)) },
	"to_yaml|to_nice_yaml(indent?, width?, sort_keys?, default_flow_style?, default_style?, explicit_start?, explicit_end?)": toYAML,
	"pprint":    func(c *call) any { return repr(c.input) },
	"from_json": func(c *call) any { return c.data(must(value.ParseJSON([]byte(toString(c.input))))) },
	"from_yaml|from_yaml_all": func(c *call) any {
		source, isText := c.input.(string)
		switch {
		case c.input == nil && c.named("from_yaml_all"):
			return &list{}
		case !isText:
			return c.input
		case c.named("from_yaml"):
			return c.data(inText(yamlfile.ParseData("text", []byte(source))))
		}
		return c.data(inText(yamlfile.ParseAllData("text", []byte(source))))
	},
}

// inText keeps an error's position in the parsed text from passing for the template's.
func inText[T any](v T, err error) T {
	if err != nil {
		fail("%s", err.Error())
	}
	return v
}
