package importer

import (
	"errors"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
	"example.com/runner/internal/vault"
	"example.com/runner/internal/yamlfile"
)

// render is the inventory, headed by the account of the import.
func (c *cluster) render(keys *vault.Keyring) (string, error) {
	var b strings.Builder
	b.WriteString("# yaml-language-server: $schema=.schema/inventory.json\n# Written by runner inventory --import.\n#\n")
	for line := range strings.Lines(c.account()) {
		b.WriteString(strings.TrimSpace("# "+line) + "\n")
	}
	text, err := marshal(c.inventory(), keys)
	return b.String() + text, err
}

// marshal writes YAML that reads back as v. With vault passwords, it encrypts what may have come out of a vault.
func marshal(v any, keys *vault.Keyring) (string, error) {
	var b strings.Builder
	w, encoder := &writer{keys: keys}, yaml.NewEncoder(&b)
	encoder.SetIndent(2)
	err := encoder.Encode(w.node(v, false))
	return b.String(), errors.Join(err, w.err)
}

type writer struct {
	keys *vault.Keyring
	err  error
}

var secretName = regexp.MustCompile(`(?i)token$|pass(word)?$|secret(-key)?$|access-key$|auth$|^datastore-endpoint$`)

func (w *writer) node(v any, secret bool) *yaml.Node {
	node := &yaml.Node{}
	switch v := v.(type) {
	case *value.Dict:
		node.Kind = yaml.MappingNode
		for key, item := range v.All() {
			name := value.Text(key)
			node.Content = append(node.Content, textNode(name), w.node(item, secretName.MatchString(name)))
		}
	case []any:
		node.Kind = yaml.SequenceNode
		for _, item := range v {
			node.Content = append(node.Content, w.node(item, secret))
		}
	case *value.Template:
		node.Kind, node.Value, node.Style = yaml.ScalarNode, v.Source, yaml.DoubleQuotedStyle
		if v.Decrypt != nil {
			return vaultNode(v.Source)
		} else if v.Native {
			node.Tag = "!expr"
		}
	case *value.Numeral:
		if secret || w.keys.Masker().Text(v.Typed) != v.Typed {
			return w.node(v.Typed, secret)
		}
		node.Kind, node.Value = yaml.ScalarNode, v.Typed
	case string:
		secrets := w.keys.Secrets()
		if name, _, isFlag := strings.Cut(v, "="); isFlag && secretName.MatchString(name) {
			secret = true
		}
		if len(secrets) == 0 || !secret && w.keys.Masker().Text(v) == v {
			return textNode(v)
		}
		sealed, err := vault.Encrypt([]byte(v), secrets[0], nil)
		w.err = errors.Join(w.err, err)
		return vaultNode(string(sealed))
	default:
		w.err = errors.Join(w.err, node.Encode(v))
	}
	return node
}

func vaultNode(ciphertext string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!vault", Value: ciphertext, Style: yaml.LiteralStyle}
}

var needsNoQuotes = regexp.MustCompile(`^[\w/][\w./+=@-]*$`)

// textNode keeps text from being read as a number, a boolean or a template.
func textNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	if typed, err := yamlfile.PlainScalar(text); err != nil || typed != text || !needsNoQuotes.MatchString(text) {
		node.Style = yaml.DoubleQuotedStyle
	}
	if !value.Literal(value.Trust(text, diag.Pos{})) {
		node.Tag = "!unsafe"
	}
	return node
}
