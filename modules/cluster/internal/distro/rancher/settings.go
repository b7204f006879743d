package rancher

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/runner/internal/yamlfile"
	"example.com/runner/modules/internal/lists"
)

// entry is one key as one source sets it.
type entry struct {
	key     string
	values  []string
	appends bool // written "key+"
}

// source is one place that settings come from: an environment, a file or a command line.
type source struct {
	name    string
	entries []entry
}

// setting is a key's values once all sources are merged, and the source that had the last word.
type setting struct {
	values []string
	source string
}

type settings map[string]setting

// merge applies sources in order over defaults, as k3s does.
func merge(defaults map[string]string, sources ...source) settings {
	merged := settings{}
	for key, text := range defaults {
		merged[key] = setting{values: []string{text}}
	}
	for _, s := range sources {
		for _, e := range s.entries {
			values := e.values
			if earlier := merged[e.key]; e.appends && earlier.source != "" {
				values = slices.Concat(earlier.values, values)
			}
			merged[e.key] = setting{values, s.name}
		}
	}
	return merged
}

// items is a key's values, with "a,b" as two where that is the meaning.
func (s settings) items(key string) []string { return splitValues(key, s[key].values) }

func splitValues(key string, values []string) []string {
	if !takesCommas(key) {
		return values
	}
	return strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' || r == ' ' })
}

// text is a key's value in a form to compare and show. Of a single value given twice, the last counts.
func (s settings) text(key string) string { return valueText(key, s[key].values) }

func valueText(key string, values []string) string {
	switch items := splitValues(key, values); {
	case len(items) == 0:
		return ""
	case isList(key):
		return strings.Join(lists.Union(items), ",")
	case takesCommas(key):
		return strings.Join(items, ",")
	default:
		return items[len(items)-1]
	}
}

// on reads a switch as upstream's flags do.
func (s settings) on(key string) bool {
	on, _ := strconv.ParseBool(s.text(key)) // upstream does not start with anything else
	return on
}

// shown is text for a message, which never holds a secret.
func (s settings) shown(key string) string {
	switch text := s.text(key); {
	case text == "":
		return "unset"
	case slices.Contains(secretKeys, key):
		return "a secret"
	default:
		return text
	}
}

// origin names where a key comes from, to follow its value in a message.
func (s settings) origin(key string) string {
	if s[key].source == "" {
		return "by default"
	}
	return "in " + s[key].source
}

// parseConfig reads config.yaml or a drop-in.
func parseConfig(name, content string) (source, error) {
	parsed := source{name: name}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(content), &document); err != nil {
		return parsed, fmt.Errorf("read %s: %w", name, err)
	}
	if len(document.Content) == 0 || document.Content[0].Tag == "!!null" {
		return parsed, nil
	}
	top := document.Content[0]
	if top.Kind != yaml.MappingNode {
		return parsed, fmt.Errorf("read %s: it is not a mapping of keys to values", name)
	}
	for pair := range slices.Chunk(top.Content, 2) {
		e, items := entry{}, []*yaml.Node{dealias(pair[1])}
		e.key, e.appends = strings.CutSuffix(pair[0].Value, "+")
		if items[0].Kind == yaml.SequenceNode {
			items = items[0].Content
		}
		for _, item := range items {
			if item = dealias(item); item.Tag != "!!null" {
				e.values = append(e.values, scalarText(item))
			}
		}
		parsed.entries = append(parsed.entries, e)
	}
	return parsed, nil
}

func dealias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// scalarText reads booleans as k3s' YAML 1.1 parser does.
func scalarText(scalar *yaml.Node) string {
	if scalar.Style == 0 {
		switch strings.ToLower(scalar.Value) {
		case "true", "yes", "on", "y":
			return "true"
		case "false", "no", "off", "n":
			return "false"
		}
	}
	return scalar.Value
}

// renderConfig quotes all but booleans, since every value ends up as the text of a flag.
func renderConfig(entries []entry) (string, error) {
	if len(entries) == 0 {
		return "", nil
	}
	top := &yaml.Node{Kind: yaml.MappingNode}
	for _, e := range entries {
		key, list := &yaml.Node{Kind: yaml.ScalarNode, Value: e.key}, &yaml.Node{Kind: yaml.SequenceNode}
		if e.appends {
			key.Value += "+"
		}
		for _, text := range e.values {
			item := &yaml.Node{Kind: yaml.ScalarNode, Value: text, Style: yaml.DoubleQuotedStyle}
			if text == "true" || text == "false" {
				item.Style = 0
			}
			list.Content = append(list.Content, item)
		}
		if len(list.Content) == 1 && !isList(e.key) {
			list = list.Content[0]
		}
		top.Content = append(top.Content, key, list)
	}
	return yamlfile.Marshal(top)
}
