package pyregex

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const maxNesting = 200

// translator rewrites Python's syntax as the .NET syntax that regexp2 reads. Named groups
// become plain ones, because .NET would number them after all the others.
type translator struct {
	in, out []rune
	names   map[string]int
	groups  int
	open    []openGroup
	atom    int // where in out the last thing that can be repeated starts
	verbose bool
	ascii   bool
}

type openGroup struct {
	start          int
	verbose, ascii bool
}

var (
	repeatSyntax = regexp.MustCompile(`^\{(\d+|\d*,\d*)\}`)
	groupSyntax  = regexp.MustCompile(`^\?(?:P<(\w+)>|P=(\w+)\)|\((\w+)\)|([aimsux]*)(-[imsx]+)?([:)])|[=!>#]|<[=!])`)
	asciiClasses = map[rune]string{'d': `0-9`, 'w': `a-zA-Z0-9_`, 's': ` \t\n\r\f\v`}
)

func (t *translator) next() rune {
	c := t.in[0]
	t.in = t.in[1:]
	return c
}

func (t *translator) ahead() string { return string(t.in[:min(len(t.in), 128)]) }

func (t *translator) accept(c rune) bool {
	if len(t.in) == 0 || t.in[0] != c {
		return false
	}
	t.next()
	return true
}

func (t *translator) skipPast(end rune) {
	for len(t.in) > 0 && !t.accept(end) {
		t.next()
	}
}

func (t *translator) emit(s string) { t.out = append(t.out, []rune(s)...) }

func (t *translator) translate() error {
	for len(t.in) > 0 {
		var err error
		switch c := t.in[0]; {
		case t.verbose && unicode.IsSpace(c):
			t.next()
		case t.verbose && c == '#':
			t.skipPast('\n')
		case c == '*' || c == '+' || c == '?':
			err = t.repeat(string(t.next()))
		case c == '{' && repeatSyntax.MatchString(t.ahead()):
			counts := repeatSyntax.FindString(t.ahead())
			t.in = t.in[len(counts):]
			err = t.repeat(strings.Replace(counts, "{,", "{0,", 1))
		case t.accept('('):
			err = t.group()
		case t.accept(')'):
			if len(t.open) == 0 {
				return errors.New("unbalanced parenthesis")
			}
			last := t.open[len(t.open)-1]
			t.open, t.atom, t.verbose, t.ascii = t.open[:len(t.open)-1], last.start, last.verbose, last.ascii
			t.emit(")")
		default:
			t.atom = len(t.out)
			switch t.next() {
			case '\\':
				err = t.escape(false)
			case '[':
				err = t.class()
			case '|', '^', '$':
				t.atom = -1
				fallthrough
			default:
				t.out = append(t.out, c)
			}
		}
		if err != nil {
			return err
		}
	}
	if len(t.open) > 0 {
		return errors.New("missing )")
	}
	return nil
}

func (t *translator) repeat(counts string) error {
	if t.atom < 0 {
		return fmt.Errorf("nothing to repeat before %s", counts)
	}
	t.emit(counts)
	if t.accept('?') {
		t.emit("?")
	} else if t.accept('+') {
		t.out = append(slices.Insert(t.out, t.atom, '(', '?', '>'), ')')
	}
	t.atom = -1
	return nil
}

func (t *translator) group() error {
	opened := openGroup{len(t.out), t.verbose, t.ascii}
	m := groupSyntax.FindStringSubmatch(t.ahead())
	if m == nil && t.accept('?') {
		return errors.New("unknown kind of group after (?; a named group is written (?P<name>...)")
	} else if m == nil {
		m = make([]string, groupSyntax.NumSubexp()+1)
	}
	t.in = t.in[len(m[0]):]
	name, reference, on, off, flagsEnd := m[1], m[2]+m[3], m[4], m[5], m[6]
	switch {
	case m[0] == "?#":
		t.skipPast(')')
		return nil
	case m[0] == "" || name != "":
		t.groups++
		if t.names[name] != 0 {
			return fmt.Errorf("two groups are named %s", name)
		} else if name != "" {
			t.names[name] = t.groups
		}
		t.emit("(")
	case reference != "":
		n := t.names[reference]
		if n == 0 {
			n, _ = strconv.Atoi(reference)
		}
		if n == 0 || n > t.groups {
			return fmt.Errorf("unknown group %s", reference)
		}
		if m[2] != "" {
			t.atom = len(t.out)
			t.emit(fmt.Sprintf(`(?:\%d)`, n))
			return nil
		}
		t.emit(fmt.Sprintf("(?(%d)", n))
	case flagsEnd != "":
		t.verbose = (t.verbose || strings.Contains(on, "x")) && !strings.Contains(off, "x")
		t.ascii = t.ascii || strings.Contains(on, "a")
		kept := strings.TrimSuffix(strings.NewReplacer("a", "", "u", "", "x", "").Replace(on+off), "-")
		if kept != "" || flagsEnd == ":" {
			t.emit("(?" + kept + flagsEnd)
		}
		if flagsEnd == ")" {
			return nil
		}
	default:
		t.emit("(" + m[0])
	}
	t.open, t.atom = append(t.open, opened), -1
	if len(t.open) > maxNesting {
		return fmt.Errorf("groups are nested more than %d deep", maxNesting)
	}
	return nil
}

// class takes \W, \D and \S out of the brackets, where regexp2 lets them hide what follows them.
func (t *translator) class() error {
	negated, start := t.accept('^'), len(t.out)
	var choices []string
	for first := true; first || !t.accept(']'); first = false {
		if len(t.in) == 0 {
			return errors.New("missing ]")
		}
		switch c, at := t.next(), len(t.out); {
		case c == '[' || c == ']' || c == '^': // .NET would start a subtraction or a POSIX class
			t.out = append(t.out, '\\', c)
		case c != '\\':
			t.out = append(t.out, c)
		default:
			apart := len(t.in) > 0 && strings.ContainsRune("WDS", t.in[0])
			if err := t.escape(!apart); err != nil {
				return err
			} else if apart {
				t.out, choices = t.out[:at], append(choices, string(t.out[at:]))
			}
		}
	}
	members := string(t.out[start:])
	if t.out = t.out[:start]; len(choices) == 0 && negated {
		t.emit("[^" + members + "]")
		return nil
	}
	if members != "" {
		choices = append(choices, "["+members+"]")
	}
	switch {
	case negated:
		t.emit("(?:(?!" + strings.Join(choices, "|") + ")(?s:.))")
	case len(choices) == 1:
		t.emit(choices[0])
	default:
		t.emit("(?>" + strings.Join(choices, "|") + ")")
	}
	return nil
}

func (t *translator) escape(inClass bool) error {
	if len(t.in) == 0 {
		return errors.New("it ends in a lone backslash")
	}
	c := t.next()
	class := asciiClasses[unicode.ToLower(c)]
	switch {
	case t.ascii && class != "" && unicode.IsLower(c) && inClass:
		t.emit(class)
	case t.ascii && class != "" && unicode.IsLower(c):
		t.emit("[" + class + "]")
	case t.ascii && class != "":
		t.emit("[^" + class + "]")
	case c == 'Z' && !inClass:
		t.emit(`\z`)
	case c == 'U':
		code, err := strconv.ParseUint(string(t.in[:min(8, len(t.in))]), 16, 21)
		if err != nil || len(t.in) < 8 {
			return errors.New(`\U needs eight hexadecimal digits`)
		}
		t.in = t.in[8:]
		t.emit(regexp.QuoteMeta(string(rune(code))))
	case isLetter(c) && !strings.ContainsRune("AbBdDsSwWafnrtvxuz", c):
		return fmt.Errorf(`bad escape \%c`, c)
	case c > unicode.MaxASCII:
		t.out = append(t.out, c)
	case !isLetter(c) && !unicode.IsDigit(c): // as a code, since .NET gives \< and \' a meaning
		t.emit(fmt.Sprintf(`\x%02x`, c))
	default:
		t.out = append(t.out, '\\', c)
		// The digits belong to the escape, should a possessive repeat follow.
		digits := leading(t.ahead(), "0123456789abcdefABCDEF", map[rune]int{'x': 2, 'u': 4}[c])
		t.in = t.in[len(digits):]
		t.emit(digits)
	}
	return nil
}

func isLetter(c rune) bool { return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' }
