package yamlfile

import (
	"fmt"
	"io"
	"os"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/textfile"
	"example.com/runner/internal/value"
	"example.com/runner/internal/vault"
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
	return textfile.Decode(data), nil
}

// Reader reads what the user wrote, so its templates are live. Either field may be nil.
type Reader struct {
	Warn  func(message string)
	Vault *vault.Keyring
}

// Load reads a file, which may be encrypted.
func (r Reader) Load(path string) (*Node, error) {
	data, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	return r.Parse(path, data)
}

// Parse is Load for text in memory; name stands in positions. An empty document is a null node.
func (r Reader) Parse(name string, data []byte) (*Node, error) {
	b := &builder{Reader: r, file: name, encrypted: vault.IsEncrypted(data)}
	if !b.encrypted {
		return b.single(data, true)
	}
	plaintext, err := r.Decrypt(name, data)
	if err != nil {
		return nil, err
	}
	node, err := b.single(plaintext, true)
	return node, vault.Discreet(err, name)
}

// Decrypt is ReadText for the content of an encrypted file.
func (r Reader) Decrypt(name string, data []byte) ([]byte, error) {
	plaintext, _, err := r.Vault.Open(data)
	return textfile.Decode(plaintext), diag.At(diag.Pos{File: name}, err)
}

// Vars is Node.Vars, and masks the values if the node's file was encrypted.
func (r Reader) Vars(node *Node) (*value.Dict, error) {
	vars, err := node.Vars()
	if err == nil && !node.Null() && node.Encrypted {
		r.Vault.Conceal(vars)
	}
	return vars, err
}

// Load is Reader.Load without vault passwords.
func Load(path string, warn func(message string)) (*Node, error) {
	return Reader{Warn: warn}.Load(path)
}

// Parse is Reader.Parse without vault passwords.
func Parse(name string, data []byte, warn func(message string)) (*Node, error) {
	return Reader{Warn: warn}.Parse(name, data)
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
