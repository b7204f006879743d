package yamlfile

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

const (
	maxAliasNodes = 1_000_000
	maxDepth      = 200
	maxKeys       = 1_000_000
)

// builder turns yaml.v3's nodes into ours.
type builder struct {
	file      string
	encrypted bool
	Reader
	open       map[*yaml.Node]bool // the anchors being built, to find an alias inside its own
	depth      int
	keys       map[string]any // the texts of keys, which mappings repeat
	ownFile    bool           // and not a host's text, which must not get the run to decrypt for it
	aliasDepth int
	aliasNodes int
}

func (b *builder) documents(data []byte, trusted bool) ([]*Node, error) {
	if err := checkSize(b.file, data); err != nil {
		return nil, err
	}
	b.open, b.keys, b.ownFile = map[*yaml.Node]bool{}, map[string]any{}, trusted
	data = plainJSONEscapes(data)
	var nodes []*Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nodes, nil
		} else if err != nil {
			return nil, syntaxError(b.file, data, err)
		}
		node, err := b.build(document.Content[0], trusted)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
	}
}

func (b *builder) build(n *yaml.Node, trusted bool) (*Node, error) {
	node := &Node{Pos: diag.Pos{File: b.file, Line: n.Line, Column: n.Column}, Encrypted: b.encrypted}
	if b.aliasDepth > 0 {
		b.aliasNodes++
	}
	switch {
	case b.aliasNodes > maxAliasNodes:
		return nil, diag.Errorf(node.Pos, "aliases expand to more than %d values", maxAliasNodes)
	case b.depth > maxDepth:
		return nil, diag.Errorf(node.Pos, "nested more than %d levels deep", maxDepth)
	case n.Kind == yaml.AliasNode && b.open[n.Alias]:
		return nil, diag.Errorf(node.Pos, "the alias *%s is inside its own anchor", n.Value)
	case n.Kind == yaml.AliasNode:
		b.aliasDepth++
		defer func() { b.aliasDepth-- }()
		return b.build(n.Alias, trusted)
	}
	if n.Anchor != "" {
		b.open[n] = true
		defer delete(b.open, n)
	}
	b.depth++
	defer func() { b.depth-- }()

	tag := ""
	if n.Style&yaml.TaggedStyle != 0 {
		tag = n.Tag
	}
	if tag == "!unsafe" {
		tag, trusted = "", false
	}
	var err error
	switch {
	case n.Kind == yaml.ScalarNode && tag == "!vault" && b.ownFile:
		node.Text, node.Scalar = n.Value, &value.Template{Source: n.Value, Pos: node.Pos, Decrypt: b.Vault.Value(n.Value)}
	case n.Kind == yaml.ScalarNode:
		// .inf and .nan are words, which print as other words.
		node.Text, node.spelled = n.Value, b.ownFile && tag == "" && !strings.ContainsAny(n.Value, "nN")
		node.Scalar, err = scalar(n, tag, trusted, node.Pos)
	case tag != "" && tag != "!!seq" && tag != "!!map":
		err = unknownTag(tag)
	case n.Kind == yaml.SequenceNode:
		node.Kind, node.Items = List, make([]*Node, len(n.Content))
		for i := 0; i < len(n.Content) && err == nil; i++ {
			node.Items[i], err = b.child(n, i, trusted)
		}
	default:
		node.Kind = Map
		node.Pairs, err = b.pairs(n, trusted)
	}
	if err != nil {
		return nil, diag.At(node.Pos, err)
	}
	return node, nil
}

// child lets go of yaml.v3's node, unless an alias may need it, so that a large file is not held twice.
func (b *builder) child(parent *yaml.Node, i int, trusted bool) (*Node, error) {
	n := parent.Content[i]
	if len(b.open) == 0 {
		parent.Content[i] = nil
	}
	return b.build(n, trusted)
}

// share has keys that are alike use one text.
func (b *builder) share(key *Node) {
	const most = 1000
	if key.Scalar != key.Text {
		return
	}
	if known, ok := b.keys[key.Text]; ok {
		key.Scalar, key.Text = known, known.(string)
	} else if len(b.keys) < most {
		b.keys[key.Text] = key.Scalar
	}
}

func scalar(n *yaml.Node, tag string, trusted bool, pos diag.Pos) (any, error) {
	var v any = n.Value
	var err error
	switch tag {
	case "!expr":
		if trusted {
			v = &value.Template{Source: n.Value, Pos: pos, Native: true}
		}
	case "!vault":
		err = diag.Hint(errors.New("a !vault value is not decrypted here"), "read its file with include_vars or vars_files")
	case "!!binary":
		var data []byte
		data, err = base64.StdEncoding.DecodeString(strings.Join(strings.Fields(n.Value), ""))
		return string(data), err
	case "!!str", "!!timestamp":
	case "!!int", "!!bool", "!!null", "!!float":
		v, err = PlainScalar(n.Value)
		if i, ok := v.(int); ok && tag == "!!float" {
			v = float64(i)
		}
	case "":
		if n.Style&^yaml.TaggedStyle == 0 {
			v, err = PlainScalar(n.Value)
		}
	default:
		err = unknownTag(tag)
	}
	if text, ok := v.(string); ok && trusted {
		v = value.Trust(text, pos)
	}
	return v, err
}

func unknownTag(tag string) error {
	return diag.Hint(fmt.Errorf("unknown YAML tag %s here", tag),
		"the known tags are !unsafe, !vault and !expr; quote text that starts with \"!\"")
}

// pairs resolves merge keys: a map's own keys win, then the earlier source.
func (b *builder) pairs(n *yaml.Node, trusted bool) ([]Pair, error) {
	if len(n.Content) > 2*maxKeys {
		return nil, fmt.Errorf("a mapping has more than %d keys", maxKeys)
	}
	var merged []Pair
	own := make([]Pair, 0, len(n.Content)/2)
	for i := 0; i < len(n.Content); i += 2 {
		merges := n.Content[i].Tag == "!!merge"
		key, err := b.child(n, i, trusted)
		if err != nil {
			return nil, err
		}
		if key.Kind != Scalar {
			return nil, diag.Hint(errors.New("a value that starts with \"{{\" is read as a YAML mapping"),
				"put the whole value in quotes: \"{{ ... }}\"")
		}
		b.share(key)
		item, err := b.child(n, i+1, trusted)
		if err != nil {
			return nil, err
		}
		if !merges {
			own = append(own, Pair{key, item})
			continue
		}
		sources := []*Node{item}
		if item.Kind == List {
			sources = item.Items
		}
		for j := len(sources) - 1; j >= 0; j-- {
			if sources[j].Kind != Map {
				return nil, diag.Errorf(key.Pos, "\"<<\" merges mappings, found %s", sources[j].Describe())
			}
			merged = append(merged, sources[j].Pairs...)
		}
	}
	return b.lastWins(merged, own), nil
}

func (b *builder) lastWins(merged, own []Pair) []Pair {
	type place struct {
		index int
		own   bool
	}
	all := own
	if len(merged) > 0 {
		all = append(merged, own...)
	}
	pairs, places := all[:0], map[any]place{}
	for i, pair := range all {
		key := pair.Key.Scalar
		if t, ok := key.(*value.Template); ok {
			key = t.Source
		}
		earlier, repeated := places[key]
		if !repeated {
			earlier.index, pairs = len(pairs), append(pairs, pair)
		}
		if earlier.own && b.Warn != nil && b.aliasDepth == 0 {
			b.Warn(fmt.Sprintf("%s: the key %s is repeated; the last one wins", pair.Key.Pos, value.Repr(key)))
		}
		pairs[earlier.index], places[key] = pair, place{earlier.index, i >= len(merged)}
	}
	return pairs
}
