package yamlfile

import (
	"bytes"
	"errors"
	"io"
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

// UnmarshalStrict reads a file of a fixed shape, and refuses an unknown key. An empty text sets nothing.
func UnmarshalStrict[T any](text []byte, into *T) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(into); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}
