package lookups

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/playbook"
)

type fileOptions struct {
	TrimStart bool `yaml:"lstrip"`
	TrimEnd   bool `yaml:"rstrip" default:"true"`
}

func file(task Task, name string, options fileOptions) ([]any, error) {
	path, err := playbook.Find(name, task.SearchPath("files")...)
	if err != nil {
		return nil, err
	}
	data, err := task.ReadFile(path)
	text := string(data)
	if options.TrimStart {
		text = strings.TrimLeft(text, " \t\r\n")
	}
	if options.TrimEnd {
		text = strings.TrimRight(text, " \t\r\n")
	}
	return []any{text}, err
}

type templateOptions struct {
	Vars          *value.Dict `yaml:"template_vars" numerals:"keep"`
	TrimBlocks    bool        `yaml:"trim_blocks" default:"true"`
	VariableStart string      `yaml:"variable_start_string"`
	VariableEnd   string      `yaml:"variable_end_string"`
	CommentStart  string      `yaml:"comment_start_string"`
	CommentEnd    string      `yaml:"comment_end_string"`
	// Ansible takes these two and no longer does anything with them.
	ConvertData bool `yaml:"convert_data"`
	Native      bool `yaml:"jinja2_native"`
}

func render(task Task, name string, options templateOptions) ([]any, error) {
	path, err := playbook.Find(name, task.SearchPath("templates")...)
	if err != nil {
		return nil, err
	}
	text, err := task.Render(path, options.Vars, template.FileOptions{KeepBlockNewlines: !options.TrimBlocks,
		VariableStart: options.VariableStart, VariableEnd: options.VariableEnd, CommentStart: options.CommentStart, CommentEnd: options.CommentEnd})
	return []any{text}, err
}

// fileglob lists the matching files of the first folder that has any. Only the last element is a pattern.
func fileglob(task Task, pattern string, _ noOptions) ([]any, error) {
	folders := task.SearchPath("files")
	if pattern = playbook.ExpandHome(pattern); filepath.IsAbs(pattern) {
		folders = []string{""}
	}
	var found []any
	for i := 0; i < len(folders) && found == nil; i++ {
		folder := filepath.Join(folders[i], filepath.Dir(pattern))
		entries, err := os.ReadDir(folder)
		if errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		for _, entry := range entries {
			name, base := entry.Name(), filepath.Base(pattern)
			matched, err := filepath.Match(strings.ReplaceAll(base, "[!", "[^"), name)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", pattern, err)
			}
			info, err := os.Stat(filepath.Join(folder, name))
			if matched && err == nil && info.Mode().IsRegular() && (name[0] != '.' || base[0] == '.') {
				found = append(found, filepath.Join(folder, name))
			}
		}
	}
	return found, nil
}

type candidates struct {
	Files []string `yaml:"files"`
	Paths []string `yaml:"paths"`
	Skip  bool     `yaml:"skip"`
}

// usualFolder is where with_first_found looks first. The lookup function has no such folder.
func usualFolder(module string) string {
	switch module {
	case "":
		return ""
	case "template":
		return "templates"
	case "include_vars":
		return "vars"
	}
	return "files"
}

func firstFound(task Task, terms []any, given *value.Dict) ([]any, error) {
	options, err := decode[candidates](given)
	if err != nil {
		return nil, err
	}
	names, skip := options.names(), options.Skip
	for _, term := range flatten(terms, -1) {
		these := candidates{Files: []string{value.Text(term)}, Paths: options.Paths}
		if settings, ok := term.(*value.Dict); ok {
			if these, err = decode[candidates](settings); err != nil {
				return nil, err
			}
		}
		names, skip = append(names, these.names()...), skip || these.Skip
	}
	for _, name := range names {
		if path, err := playbook.Find(name, task.SearchPath(usualFolder(task.LoopingModule()))...); !errors.Is(err, fs.ErrNotExist) {
			return []any{path}, err
		}
	}
	if skip {
		return []any{}, nil
	}
	return nil, diag.Hint(fmt.Errorf("found none of: %s", strings.Join(names, ", ")), "add one, or set \"skip: true\"")
}

func (c candidates) names() []string {
	c.Files, c.Paths = splitAt(",;", c.Files), splitAt(",;:", c.Paths)
	if len(c.Paths) == 0 {
		return c.Files
	}
	var names []string
	for _, folder := range c.Paths {
		for _, name := range c.Files {
			names = append(names, filepath.Join(folder, name))
		}
	}
	return names
}

func splitAt(separators string, texts []string) []string {
	return strings.FieldsFunc(strings.Join(texts, separators[:1]), func(c rune) bool { return strings.ContainsRune(separators, c) })
}
