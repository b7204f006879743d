package bridge

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// Documentation is a module's DOCUMENTATION block, with the options of its fragments.
type Documentation struct {
	Summary   string            `yaml:"short_description"`
	Options   map[string]Option `yaml:"options"`
	Fragments lines             `yaml:"extends_documentation_fragment"`
	// complete is false if the block or one of its fragments is missing or cannot be read.
	complete bool
}

// Option is one documented argument.
type Option struct {
	Description lines  `yaml:"description"`
	Type        string `yaml:"type"`
	Required    any    `yaml:"required"`
	Default     any    `yaml:"default"`
	Aliases     lines  `yaml:"aliases"`
	Choices     lines  `yaml:"choices"`
}

// lines is a text, a list of texts, or the keys of a mapping.
type lines []string

func (l *lines) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = lines{node.Value}
	}
	for i, item := range node.Content {
		if node.Kind == yaml.SequenceNode || i%2 == 0 {
			*l = append(*l, item.Value)
		}
	}
	return nil
}

// Documentation is empty for a module that has none.
func (m *Module) Documentation() *Documentation {
	docs, _ := m.docs.get(struct{}{}, func() (*Documentation, error) {
		docs := readBlock(m.source.data, "DOCUMENTATION")
		for _, name := range docs.Fragments {
			fragment := m.catalog.fragment(name)
			docs.complete = docs.complete && fragment.complete
			maps.Copy(fragment.Options, docs.Options)
			docs.Options = fragment.Options
		}
		return docs, nil
	})
	return docs
}

// readBlock reads the YAML in a Python assignment of a triple-quoted string.
func readBlock(source []byte, variable string) *Documentation {
	docs := &Documentation{}
	start := regexp.MustCompile(`(?m)^[ \t]*` + regexp.QuoteMeta(variable) + `\s*=\s*[ru]?('''|""")`).FindSubmatchIndex(source)
	if start != nil {
		block, _, _ := bytes.Cut(source[start[1]:], source[start[2]:start[3]])
		docs.complete = yaml.Unmarshal(block, docs) == nil
	}
	if docs.Options == nil {
		docs.Options = map[string]Option{}
	}
	return docs
}

// fragment reads "[namespace.collection.]file[.section]".
func (c *Catalog) fragment(name string) *Documentation {
	collection, rest := splitName(name)
	if collection == "" {
		collection = core
	}
	file, section, hasSection := strings.Cut(rest, ".")
	if !hasSection {
		section = "documentation"
	}
	var text []byte
	if dir, err := c.pluginFolder(collection, "doc_fragments"); err == nil {
		if source, err := c.read(filepath.Join(dir, file+".py")); err == nil {
			text = source.data
		}
	}
	return readBlock(text, strings.ToUpper(section))
}

func (d *Documentation) option(name string) (Option, bool) {
	for own, option := range d.Options {
		if own == name || slices.Contains(option.Aliases, name) {
			return option, true
		}
	}
	return Option{}, false
}

// Names lists the documented arguments and their aliases.
func (d *Documentation) Names() (names []string) {
	for name, option := range d.Options {
		names = append(append(names, name), option.Aliases...)
	}
	return names
}

// Offers reports whether the module is known to take the argument with that value. A template may be any value.
func (m *Module) Offers(name string, v any) bool {
	option, documented := m.Documentation().option(name)
	if !documented {
		return m.owner != "" && m.declares(name)
	}
	text, isText := v.(string)
	return !isText || len(option.Choices) == 0 || option.Type == "list" || slices.Contains(option.Choices, text)
}

// Mistake is an argument or a value that a module does not take.
type Mistake struct {
	error
	// Misspelt says that it is one slip from something that the module takes.
	Misspelt bool
}

func (m *Mistake) Unwrap() error { return m.error }

// fileArguments are taken by any module that sets a file's attributes, documented or not.
var fileArguments = []string{"mode", "owner", "group", "attributes", "attr", "seuser", "serole", "setype", "selevel", "unsafe_writes"}

// CheckArgument refuses what the module is sure to refuse. Documentation may lag behind, so a word that
// the module's code declares always passes.
func (m *Module) CheckArgument(name string, v any) *Mistake {
	docs := m.Documentation()
	if option, documented := docs.option(name); documented {
		text, _ := v.(string)
		if meant := diag.Typo(text, option.Choices); meant != "" && !m.Offers(name, v) && !m.declares(text) {
			err := fmt.Errorf("%s: %s is not one of %s", name, value.Repr(v), strings.Join(option.Choices, ", "))
			return &Mistake{diag.Hint(err, "did you mean %q?", meant), true}
		}
		return nil
	}
	known := docs.Names()
	if len(known) == 0 {
		for _, match := range declaration.FindAllSubmatch(m.source.data, -1) {
			known = append(known, string(match[1]))
		}
	}
	meant := diag.Typo(name, known)
	sure := meant != "" || docs.complete && len(docs.Options) > 0
	if !sure || m.style != pythonModule || slices.Contains(fileArguments, name) || m.declares(name) {
		return nil
	}
	return &Mistake{diag.Suggest(fmt.Errorf("unknown argument %q", name), name, known), meant != ""}
}

// declaration matches an entry of an argument_spec.
var declaration = regexp.MustCompile(`(\w+)['"]?\s*[=:]\s*(?:dict\(|\{)`)

// declares looks for a word as a string or an entry, in the module and in the helpers of its own that it names.
func (m *Module) declares(word string) bool {
	quoted := regexp.QuoteMeta(word)
	pattern := regexp.MustCompile(`['"]` + quoted + `['"]|\b` + quoted + `\s*=\s*(dict\(|\{)`)
	if pattern.Match(m.source.data) {
		return true
	}
	dirs := m.catalog.localFolders(ModuleUtils, m.owner)
	if collection, _ := splitName(m.Name); m.owner == "" {
		dir, err := m.catalog.pluginFolder(collection, ModuleUtils)
		if dirs = []string{dir}; err != nil || collection == core {
			return false
		}
	}
	imports := bytes.Join(importLine.FindAll(m.source.data, -1), nil)
	for _, dir := range dirs {
		for _, file := range m.catalog.files(dir) {
			if name := programName(strings.TrimSuffix(file, "/__init__.py")); name == "" || !bytes.Contains(imports, []byte(name)) {
				continue
			}
			if helper, err := m.catalog.read(filepath.Join(dir, file)); err == nil && pattern.Match(helper.data) {
				return true
			}
		}
	}
	return false
}

var importLine = regexp.MustCompile(`(?m)^[ \t]*(from|import) .*module_utils.*$`)
