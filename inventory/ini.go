package inventory

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
)

var (
	iniSection = regexp.MustCompile(`^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:[#;].*)?$`)
	iniChild   = regexp.MustCompile(`^([^:\]\s]+)\s*(?:#.*)?$`)
	// Only a host that starts with a range or an IPv6 address may start with a bracket.
	iniBracketedHost = regexp.MustCompile(`^\[([^\]\s]*:[^\]\s]*:|[0-9]*:[0-9]+\]\S|[a-zA-Z]:[a-zA-Z]\]\S)`)
	iniSectionKinds  = []string{"hosts", "vars", "children"}
)

// maxINIErrors keeps a file that is no inventory at all from filling the screen.
const maxINIErrors = 10

type iniReader struct {
	reader
	group *group
	kind  string // of the current section; "" after a bad header
	// A group may be used above the section that defines it.
	awaited      map[string][]groupUse
	awaitedOrder []string
}

// groupUse is a mention of a group: as a child of parent, or else in a :vars header.
type groupUse struct {
	parent *group
	pos    diag.Pos
}

func (r reader) readINI(path, text string) error {
	ini := iniReader{reader: r, group: r.groups[ungrouped], kind: "hosts", awaited: map[string][]groupUse{}}
	var errs []error
	for i, line := range value.Lines(text) {
		content := strings.TrimLeftFunc(line, unicode.IsSpace)
		pos := after(diag.Pos{File: path, Line: i + 1, Column: 1}, line[:len(line)-len(content)])
		if err := ini.line(strings.TrimSpace(content), pos); err != nil {
			if errs = append(errs, diag.At(pos, err)); len(errs) == maxINIErrors {
				break
			}
		}
	}
	if len(errs) > 0 {
		return errors.Join(errs...)
	}
	for _, name := range ini.awaitedOrder {
		if uses := ini.awaited[name]; len(uses) > 0 && len(errs) < maxINIErrors {
			err := diag.Errorf(uses[0].pos, "the group %q is not defined", name)
			if nearest := diag.Nearest(name, r.groupNames); nearest != "" {
				errs = append(errs, diag.Hint(err, "did you mean %q?", nearest))
			} else {
				errs = append(errs, diag.Hint(err, "add a [%s] section; it may be empty", name))
			}
		}
	}
	return errors.Join(errs...)
}

func after(pos diag.Pos, text string) diag.Pos {
	pos.Column += utf8.RuneCountInString(text)
	return pos
}

func (r *iniReader) line(line string, pos diag.Pos) error {
	switch {
	case line == "" || line[0] == '#' || line[0] == ';':
		return nil
	case line[0] == '[' && !iniBracketedHost.MatchString(line):
		return r.header(line, pos)
	case r.kind == "hosts":
		return r.host(line, pos)
	case r.kind == "children":
		return r.child(line, pos)
	case r.kind == "vars":
		return r.variable(line, pos)
	}
	return nil
}

func (r *iniReader) header(line string, pos diag.Pos) error {
	r.kind = ""
	m := iniSection.FindStringSubmatch(line)
	if m == nil {
		return diag.Hint(errors.New("this is not a valid section header"), "write [name], [name:vars] or [name:children], with no spaces")
	}
	name, kind := m[1], m[2]
	if kind == "" {
		kind = "hosts"
	}
	if !slices.Contains(iniSectionKinds, kind) {
		return diag.Suggest(fmt.Errorf("unknown kind of section %q", kind), kind, iniSectionKinds)
	}
	if err := checkName("group", name); err != nil {
		return err
	}
	if kind == "vars" && r.groups[name] == nil {
		r.await(name, groupUse{pos: pos})
	}
	r.group, r.kind = r.ensureGroup(name), kind
	if kind == "vars" {
		return nil
	}
	uses := r.awaited[name]
	delete(r.awaited, name)
	for _, use := range uses {
		if use.parent != nil {
			if err := r.link(use.parent, r.group); err != nil {
				return diag.At(use.pos, err)
			}
		}
	}
	return nil
}

func (r *iniReader) await(name string, use groupUse) {
	if r.awaited[name] == nil {
		r.awaitedOrder = append(r.awaitedOrder, name)
	}
	r.awaited[name] = append(r.awaited[name], use)
}

func (r *iniReader) child(line string, pos diag.Pos) error {
	m := iniChild.FindStringSubmatch(line)
	if m == nil {
		return diag.Hint(errors.New("expected the name of a group"), "a :children section lists one group a line")
	}
	if child := r.groups[m[1]]; child != nil {
		return r.link(r.group, child)
	}
	r.await(m[1], groupUse{r.group, pos})
	return nil
}

var trailingComment = regexp.MustCompile(`\s[#;]\s`)

// Messages about variables quote no text of the line, which may be a password.
func (r *iniReader) variable(line string, pos diag.Pos) error {
	name, text, found := strings.Cut(line, "=")
	if !found || name == "" {
		return diag.Hint(errors.New("expected name=value"), "a :vars section sets one variable a line, with \"=\"")
	}
	text = strings.TrimSpace(text)
	setting := iniSetting(strings.TrimSpace(name), pos, text, after(pos, strings.TrimSuffix(line, text)))
	if setting.Value == text && trailingComment.MatchString(text) {
		r.warn(fmt.Sprintf("%s: what looks like a comment is part of the value of %s; quote the value", pos, setting.Name))
	}
	return r.group.setVar(setting)
}

func (r *iniReader) host(line string, pos diag.Pos) error {
	words, err := splitWords(line, pos)
	if err != nil {
		return err
	}
	if name, _, assigns := strings.Cut(words[0].text, "="); assigns {
		return diag.Hint(fmt.Errorf("expected a host, found the variable %q", name),
			"put it after a host's name, or in a [%s:vars] section", r.group.name)
	}
	var vars varSet
	for _, w := range words[1:] {
		name, text, found := strings.Cut(w.text, "=")
		if !found || name == "" {
			return diag.Hint(diag.Errorf(w.pos, "expected name=value after the host %q", words[0].text),
				"write one host a line, no spaces around \"=\", and quotes around a value that has spaces")
		}
		vars.add(iniSetting(name, w.pos, text, after(w.pos, name+"=")))
	}
	return r.addHosts(words[0].text, r.group, &vars, pos)
}

func iniSetting(name string, pos diag.Pos, text string, textPos diag.Pos) Setting {
	v := iniValue(text, textPos)
	return Setting{Name: name, Value: v, Pos: pos, Written: &yamlfile.Node{Pos: textPos, Scalar: value.Bare(v), Text: text}}
}

type word struct {
	text string
	pos  diag.Pos
}

// splitWords splits a line as a POSIX shell does, except that any unquoted "#" starts a comment.
func splitWords(line string, pos diag.Pos) ([]word, error) {
	var (
		words           []word
		text            strings.Builder
		start           diag.Pos
		quote           rune
		inWord, escaped bool
	)
	flush := func() {
		if inWord {
			words = append(words, word{text.String(), start})
		}
		text.Reset()
		inWord = false
	}
	for _, c := range line {
		plain := quote == 0 && !escaped
		if plain && c == '#' {
			break
		}
		if !inWord {
			start = pos
		}
		pos.Column++
		switch {
		case plain && unicode.IsSpace(c):
			flush()
			continue
		case escaped:
			if quote != 0 && c != quote && c != '\\' {
				text.WriteByte('\\')
			}
			text.WriteRune(c)
			escaped = false
		case c == '\\' && quote != '\'':
			escaped = true
		case plain && (c == '"' || c == '\''):
			quote = c
		case quote != 0 && c == quote:
			quote = 0
		default:
			text.WriteRune(c)
		}
		inWord = true
	}
	if quote != 0 {
		return nil, diag.Hint(diag.Errorf(start, "a %c quote is not closed", quote), "close it on the same line")
	} else if escaped {
		return nil, diag.Hint(diag.Errorf(start, "the line ends in a backslash"), "keep a host and its variables on one line")
	}
	flush()
	return words, nil
}
