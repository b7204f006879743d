// Package lookups holds what lookup(), query() and the with_* keywords can name.
package lookups

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"strings"

	"example.com/runner/internal/args"
	"example.com/runner/internal/pyregex"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
)

// Task is what a lookup may use of its caller.
type Task interface {
	template.Scope
	Env() template.Env
	// Dir is the playbook's folder.
	Dir() string
	SearchPath(folder string) []string
	// LoopingModule is what the task runs, if the lookup is its with_ keyword.
	LoopingModule() string
	// ReadFile decrypts a file that is encrypted.
	ReadFile(path string) ([]byte, error)
	Render(path string, vars *value.Dict, options template.FileOptions) (string, error)
	MatchHosts(pattern string) ([]string, error)
	Passwords() *Passwords
	Parsed() *Parsed
}

// Lookup turns terms into a list of values.
type Lookup func(task Task, terms []any, options *value.Dict) ([]any, error)

// All returns the lookups by name.
func All() map[string]Lookup {
	return map[string]Lookup{
		"env":                 eachTerm(environment),
		"file":                eachTerm(file),
		"unvault":             eachTerm(func(task Task, name string, _ noOptions) ([]any, error) { return file(task, name, fileOptions{}) }),
		"fileglob":            eachTerm(fileglob),
		"template":            eachTerm(render),
		"vars":                eachTerm(variable),
		"varnames":            eachTerm(variableNames),
		"inventory_hostnames": hostnames,
		"pipe":                eachTerm(pipe),
		"lines":               eachTerm(lines),
		"sequence":            sequences,
		"ini":                 withInlineOptions(iniValue),
		"csvfile":             withInlineOptions(csvValue),
		"password":            withInlineOptions(password),
		"url":                 eachTerm(fetch),
		"merge_variables":     eachTerm(mergeVariables),
		"filetree":            fileTree,
		"random_choice":       pure(randomChoice),
		"random_string":       randomString,
		"cartesian":           pure(nested),
		"first_found":         firstFound,
		"list":                pure(func(terms []any) ([]any, error) { return terms, nil }),
		"items":               pure(func(terms []any) ([]any, error) { return flatten(terms, 1), nil }),
		"flattened":           pure(func(terms []any) ([]any, error) { return flatten(terms, -1), nil }),
		"indexed_items":       pure(indexed),
		"dict":                pure(entries),
		"nested":              pure(nested),
		"together":            pure(together),
		"subelements":         pure(subelements),
	}
}

type noOptions struct{}

func decode[O any](given *value.Dict) (O, error) {
	decoded, err := args.For(reflect.TypeFor[O]()).Decode(given)
	return decoded.Interface().(O), err
}

// eachTerm makes a lookup whose terms are text and whose options are the struct O.
func eachTerm[O any](find func(task Task, term string, options O) ([]any, error)) Lookup {
	return func(task Task, terms []any, given *value.Dict) ([]any, error) {
		options, err := decode[O](given)
		if err != nil {
			return nil, err
		}
		found := []any{}
		for _, term := range flatten(terms, 1) {
			more, err := find(task, value.Text(term), options)
			if err != nil {
				return nil, err
			}
			found = append(found, more...)
		}
		return found, nil
	}
}

// withInlineOptions is eachTerm for terms that may carry options, as in "user section=db".
func withInlineOptions[O any](find func(task Task, term string, options O) ([]any, error)) Lookup {
	return func(task Task, terms []any, given *value.Dict) ([]any, error) {
		found := []any{}
		for _, term := range flatten(terms, 1) {
			var name []string
			options := given.Clone()
			for i, word := range args.Words(value.Text(term)) {
				if word.Name == "" || i == 0 {
					name = append(name, value.Text(term)[word.Start:word.End])
				} else {
					options.Set(word.Name, word.Value)
				}
			}
			more, err := eachTerm(find)(task, []any{strings.Join(name, " ")}, options)
			if err != nil {
				return nil, err
			}
			found = append(found, more...)
		}
		return found, nil
	}
}

// pure makes a lookup that only rearranges its terms.
func pure(arrange func(terms []any) ([]any, error)) Lookup {
	return func(_ Task, terms []any, given *value.Dict) ([]any, error) {
		if _, err := decode[noOptions](given); err != nil {
			return nil, err
		}
		return arrange(terms)
	}
}

type defaultOption struct {
	Default any `yaml:"default" numerals:"keep"`
}

func environment(_ Task, name string, options defaultOption) ([]any, error) {
	if text, set := os.LookupEnv(name); set || options.Default == nil {
		return []any{text}, nil
	}
	return []any{options.Default}, nil
}

func variable(task Task, name string, options defaultOption) ([]any, error) {
	raw, set := task.Lookup(name)
	if !set && options.Default != nil {
		return []any{options.Default}, nil
	}
	if !set {
		return nil, template.Undefined(name, task)
	}
	v, err := task.Env().Eval(raw)
	return []any{v}, err
}

func variableNames(task Task, pattern string, _ noOptions) ([]any, error) {
	return matchingNames(task, pattern)
}

func matchingNames(scope template.Scope, pattern string) ([]any, error) {
	re, err := pyregex.Compile(pattern, 0)
	if err != nil {
		return nil, err
	}
	var names []any
	for _, name := range scope.Names() {
		if match, err := re.Search(name); err != nil {
			return nil, err
		} else if match != nil {
			names = append(names, name)
		}
	}
	return names, nil
}

// hostnames takes its terms as one pattern, so that "!name" can leave a host out.
func hostnames(task Task, terms []any, given *value.Dict) ([]any, error) {
	var patterns []string
	_, err := decode[noOptions](given)
	if err = errors.Join(err, args.Into(flatten(terms, 1), &patterns)); err != nil || len(patterns) == 0 {
		return nil, err
	}
	hosts, err := task.MatchHosts(strings.Join(patterns, ","))
	return value.From(hosts).([]any), err
}

// output runs a command on the operator's machine.
func output(task Task, command string) (string, error) {
	shell := exec.Command("/bin/sh", "-c", command)
	shell.Dir = task.Dir()
	printed, err := shell.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w: %s", command, err, strings.TrimSpace(string(exit.Stderr)))
	}
	return string(printed), err
}

func pipe(task Task, command string, _ noOptions) ([]any, error) {
	text, err := output(task, command)
	return []any{strings.TrimRight(text, " \t\r\n")}, err
}

func lines(task Task, command string, _ noOptions) ([]any, error) {
	text, err := output(task, command)
	return value.From(value.Lines(text)).([]any), err
}
