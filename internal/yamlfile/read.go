package yamlfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"unicode/utf16"

	"example.com/runner/internal/diag"
)

const maxFileSize = 64 << 20

// ReadText reads a text file as editors save it: UTF-8 or UTF-16, with or without a byte order mark.
func ReadText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileSize>>20)
	}
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		order = binary.BigEndian
	default:
		return bytes.TrimPrefix(data, []byte("\xef\xbb\xbf")), nil
	}
	units := make([]uint16, 0, len(data)/2)
	for i := 2; i+1 < len(data); i += 2 {
		units = append(units, order.Uint16(data[i:]))
	}
	return []byte(string(utf16.Decode(units))), nil
}

// Load reads a file that the user wrote, so its templates are live. warn may be nil.
func Load(path string, warn func(message string)) (*Node, error) {
	data, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data, warn)
}

// Parse is Load for text in memory; name stands in positions. An empty document is a null node.
func Parse(name string, data []byte, warn func(message string)) (*Node, error) {
	return (&builder{file: name, warn: warn}).single(data, true)
}

// ParseData reads one document in which nothing is a template, such as a host's file.
func ParseData(name string, data []byte) (any, error) {
	node, err := (&builder{file: name}).single(data, false)
	return node.Value(), err
}

// ParseAllData is ParseData for a stream of documents.
func ParseAllData(name string, data []byte) ([]any, error) {
	nodes, err := (&builder{file: name}).documents(data, false)
	return (&Node{Kind: List, Items: nodes}).Value().([]any), err
}

func (b *builder) single(data []byte, trusted bool) (*Node, error) {
	nodes, err := b.documents(data, trusted)
	switch {
	case err != nil:
		return nil, err
	case len(nodes) == 0:
		return &Node{Pos: diag.Pos{File: b.file, Line: 1, Column: 1}}, nil
	case len(nodes) > 1:
		return nil, diag.Hint(diag.Errorf(nodes[1].Pos, "a second YAML document starts here"),
			"remove the \"---\" line above it")
	}
	return nodes[0], nil
}
