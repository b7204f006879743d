package yamlfile

import (
	"strings"

	"gopkg.in/yaml.v3"
)

// Marshal writes a value or a yaml.Node as people do, indented by two spaces.
func Marshal(v any) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(v)
	return text.String(), err
}
