package lookups

import (
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/ini"
	"example.com/runner/internal/pyregex"
	"example.com/runner/internal/textfile"
	"example.com/runner/runner/internal/playbook"
)

func readText(task Task, name string) (path, text string, err error) {
	if path, err = playbook.Find(name, task.SearchPath("files")...); err != nil {
		return "", "", err
	}
	data, err := task.ReadFile(path)
	return playbook.DisplayPath(path), string(textfile.Decode(data)), err
}

type iniOptions struct {
	File          string `yaml:"file" default:"ansible.ini"`
	Section       string `yaml:"section" default:"global"`
	Type          string `yaml:"type" choices:"ini,properties"`
	Pattern       bool   `yaml:"re"`
	Default       any    `yaml:"default" numerals:"keep"`
	Encoding      string `yaml:"encoding" choices:"utf-8"`
	CaseSensitive bool   `yaml:"case_sensitive"`
	BareKeys      bool   `yaml:"allow_no_value" aliases:"allow_none"`
	Interpolate   bool   `yaml:"interpolation" default:"true"`
}

func iniValue(task Task, key string, o iniOptions) ([]any, error) {
	path, text, err := readText(task, o.File)
	if err != nil {
		return nil, err
	}
	syntax := ini.Options{CaseSensitive: o.CaseSensitive, BareKeys: o.BareKeys}
	if o.Type == "properties" {
		o.Section, syntax.FirstSection = "properties", "properties"
	}
	file, err := parseOnce(task, path, text, syntax, func() (ini.File, error) { return ini.Parse(path, text, syntax) })
	if err != nil {
		return nil, err
	}
	if !slices.Contains(file.Sections, o.Section) {
		return nil, diag.Suggest(fmt.Errorf("%s has no section [%s]", path, o.Section), o.Section, file.Sections)
	}
	keys := []string{o.spelling(key)}
	if o.Pattern {
		if keys, err = matchingKeys(file, o.Section, key); err != nil {
			return nil, err
		}
	} else if _, set := file.Get(o.Section, keys[0]); !set && o.Default == nil {
		return []any{""}, nil
	} else if !set {
		return []any{o.Default}, nil
	}
	found := make([]any, len(keys))
	for i, key := range keys {
		if found[i], err = o.expand(file, key, 0); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return found, nil
}

func (o iniOptions) spelling(key string) string {
	if o.CaseSensitive {
		return key
	}
	return strings.ToLower(key)
}

func matchingKeys(file ini.File, section, pattern string) (keys []string, err error) {
	re, err := pyregex.Compile(pattern, 0)
	if err != nil {
		return nil, err
	}
	for _, entry := range file.Entries {
		match, err := re.Match(entry.Key)
		if err != nil {
			return nil, err
		}
		if winner, _ := file.Get(section, entry.Key); match != nil && winner == entry {
			keys = append(keys, entry.Key)
		}
	}
	return keys, nil
}

var iniReference = regexp.MustCompile(`%(%|\([^)]+\)s|)`)

// expand replaces "%(key)s" and "%%".
func (o iniOptions) expand(file ini.File, key string, depth int) (text string, err error) {
	const deepest = 10
	entry, set := file.Get(o.Section, key)
	switch {
	case !o.Interpolate:
		return entry.Value, nil
	case !set || depth > deepest:
		return "", fmt.Errorf("%%(%s)s names no key, or refers to itself", key)
	}
	text = iniReference.ReplaceAllStringFunc(entry.Value, func(reference string) (expanded string) {
		switch {
		case reference == "%%" || err != nil:
			return "%"
		case reference == "%":
			err = diag.Hint(fmt.Errorf("%s holds a lone %%", key), "double it, or set interpolation=false")
		default:
			expanded, err = o.expand(file, o.spelling(reference[2:len(reference)-2]), depth+1)
		}
		return expanded
	})
	return text, err
}

type csvOptions struct {
	File      string `yaml:"file" default:"ansible.csv"`
	Delimiter string `yaml:"delimiter" default:"TAB"`
	Column    uint16 `yaml:"col" default:"1"`
	KeyColumn uint16 `yaml:"keycol"`
	Default   any    `yaml:"default" numerals:"keep"`
	Encoding  string `yaml:"encoding" choices:"utf-8"`
}

func csvValue(task Task, key string, o csvOptions) ([]any, error) {
	path, text, err := readText(task, o.File)
	if err != nil {
		return nil, err
	}
	delimiter := []rune(strings.NewReplacer("TAB", "\t", `\t`, "\t").Replace(o.Delimiter))
	if len(delimiter) != 1 {
		return nil, fmt.Errorf("the delimiter %q is not one character", o.Delimiter)
	}
	rows, err := parseOnce(task, path, text, [2]int{int(delimiter[0]), int(o.KeyColumn)}, func() (map[string][]string, error) {
		return rowsByKey(text, delimiter[0], int(o.KeyColumn))
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	switch row, found := rows[key]; {
	case !found && o.Default == nil:
		return nil, nil
	case !found:
		return flatten([]any{o.Default}, 1), nil
	case len(row) <= int(o.Column):
		return nil, fmt.Errorf("%s: the row of %q has no column %d", path, key, o.Column)
	default:
		return []any{row[o.Column]}, nil
	}
}

// rowsByKey keeps the first row of each key.
func rowsByKey(text string, delimiter rune, keyColumn int) (map[string][]string, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = delimiter, -1, true
	rows, err := reader.ReadAll()
	byKey := map[string][]string{}
	for _, row := range slices.Backward(rows) {
		if len(row) > keyColumn {
			byKey[row[keyColumn]] = row
		}
	}
	return byKey, err
}
