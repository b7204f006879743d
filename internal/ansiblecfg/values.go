package ansiblecfg

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// given is a setting's value, and where it was written.
type given struct {
	name, text string
	dir        string // where a relative path starts; empty for the working folder
	pos        diag.Pos
}

type reader func(g given) error

func unquote(text string) string {
	if last := len(text) - 1; last > 0 && (text[0] == '"' || text[0] == '\'') && text[last] == text[0] {
		return text[1:last]
	}
	return text
}

var variableSyntax = regexp.MustCompile(`\$(\w+|\{\w+\})`)

// expand replaces a leading ~ and the environment variables that are set.
func expand(path string) string {
	path = variableSyntax.ReplaceAllStringFunc(path, func(reference string) string {
		if text, set := os.LookupEnv(strings.Trim(reference, "${}")); set {
			return text
		}
		return reference
	})
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	return path
}

func (g given) path() string {
	path := expand(g.text)
	if rest, here := strings.CutPrefix(path, "{{CWD}}"); here {
		g.dir, path = "", "."+rest
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(g.dir, path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

func (g given) items(separator string) (items []string) {
	for item := range strings.SplitSeq(g.text, separator) {
		if item = unquote(strings.TrimSpace(item)); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func text(into *string) reader {
	return func(g given) error {
		*into = g.text
		return nil
	}
}

func path(into *string) reader {
	return func(g given) error {
		*into = g.path()
		return nil
	}
}

func list(into *[]string) reader {
	return func(g given) error {
		*into = g.items(",")
		return nil
	}
}

func paths(into *[]string, separator string) reader {
	return func(g given) error {
		*into = nil
		for _, item := range g.items(separator) {
			*into = append(*into, given{text: item, dir: g.dir}.path())
		}
		return nil
	}
}

func flag(into *bool) reader {
	return func(g given) (err error) {
		*into, err = value.Bool(g.text)
		return err
	}
}

func inverse(into *bool) reader {
	return func(g given) error {
		on, err := value.Bool(g.text)
		*into = !on && err == nil
		return err
	}
}

func number(into *int, least int) reader {
	return func(g given) error {
		n, err := strconv.ParseInt(g.text, 10, 32)
		if *into = int(n); err != nil || *into < least {
			return fmt.Errorf("%q is not a whole number of %d or more", g.text, least)
		}
		return nil
	}
}

// oneOf refuses what runner cannot do, where going on would change what a run does. into may be nil.
func oneOf(into *string, choices ...string) reader {
	return func(g given) error {
		choice := strings.TrimPrefix(g.text, "ansible.builtin.")
		if !slices.Contains(choices, choice) {
			return diag.Hint(fmt.Errorf("%q is not supported", g.text), "remove it, or use %s", strings.Join(choices, " or "))
		}
		if into != nil {
			*into = choice
		}
		return nil
	}
}

// only refuses a list other than the usual one, or a flag that is not as usual.
func only(usual string) reader {
	return func(g given) error {
		if g.is(usual) {
			return nil
		}
		return diag.Hint(fmt.Errorf("%q is not supported", g.text), "remove it; runner works as Ansible does without it")
	}
}

func (g given) is(usual string) bool {
	have, notFlag := value.Bool(g.text)
	if want, err := value.Bool(usual); err == nil {
		return notFlag == nil && have == want
	}
	return strings.ReplaceAll(strings.Join(g.items(","), ","), "ansible.builtin.", "") == usual
}

// notFollowed is worth a warning only: a run does the same to its hosts, or fails with the cause.
type notFollowed struct{ error }

func warnUnless(usual, consequence string) reader {
	return func(g given) error {
		if g.is(usual) {
			return nil
		}
		return notFollowed{errors.New("not followed; " + consequence)}
	}
}
