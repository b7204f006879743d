package template

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var (
	percentSyntax = regexp.MustCompile(`^(?:\(([^)]*)\))?([-+ #0]*)(\d*)(?:\.(\d*))?[hlL]?([diuoxXeEfFgGcrsa%])`)
	fieldSyntax   = regexp.MustCompile(`^\{(\w*)((?:\.\w+|\[[^\]]+\])*)(?:!([rsa]))?(?::([^{}]*))?\}`)
	pathSyntax    = regexp.MustCompile(`\.(\w+)|\[([^\]]+)\]`)
	specSyntax    = regexp.MustCompile(`^(?:(.)?([<>^=]))?([-+ ])?(#)?(0)?(\d*)([,_])?(?:\.(\d+))?([bcdeEfFgGosxX%])?$`)
)

// layout is how to write one value, for both % and str.format.
type layout struct {
	fill, align, sign, grouping, verb string
	width, precision                  int // -1 is no precision
	prefixed                          bool
}

func size(digits string, fallback int) int {
	if digits == "" {
		return fallback
	}
	n, _ := strconv.Atoi(digits) // too large gives the largest int, which is refused
	return checkText(n)
}

// percentFormat is Python's format % values.
func (r *run) percentFormat(format string, values any) string {
	queue := []any{values}
	if l, ok := values.(*list); ok && l.tuple {
		queue = items(l)
	}
	var b textBuilder
	for {
		before, after, found := strings.Cut(format, "%")
		if b.add(before); !found {
			break
		}
		m := percentSyntax.FindStringSubmatch(after)
		if m == nil {
			fail("a %% in the format is not followed by a known letter; write %%%% for the sign itself")
		}
		r.step()
		format = after[len(m[0]):]
		switch {
		case m[5] == "%":
			b.add("%")
		case m[1] != "":
			v, found := toDict(values).get(m[1])
			if !found {
				fail("the format names '%s', which is not given", m[1])
			}
			b.add(percentField(m, v))
		case len(queue) == 0:
			fail("the format needs more values than it is given")
		default:
			b.add(percentField(m, queue[0]))
			queue = queue[1:]
		}
	}
	if _, byName := values.(*dict); len(queue) > 0 && !byName {
		fail("the format is given more values than it needs")
	}
	return b.String()
}

func percentField(m []string, v any) string {
	flag := func(c string) bool { return strings.Contains(m[2], c) }
	l := layout{align: ">", verb: m[5], width: size(m[3], 0), precision: size(m[4], -1), prefixed: flag("#")}
	switch l.verb {
	case "s":
		v = text(v)
	case "r", "a":
		v, l.verb = repr(v), "s"
	case "c":
		if _, ok := v.(string); ok {
			l.verb = "s"
		}
	case "d", "i", "u":
		if l.verb = "d"; typeName(v) == "float" {
			v = truncate(toFloat(v))
		}
	}
	if flag("-") {
		l.align = "<"
	} else if flag("0") && l.verb != "s" {
		l.align, l.fill = "=", "0"
	}
	if flag("+") {
		l.sign = "+"
	} else if flag(" ") {
		l.sign = " "
	}
	return l.write(v)
}

// braceFormat is Python's str.format.
func braceFormat(c *call) string {
	var b textBuilder
	for format, next := text(c.input), 0; ; {
		at := strings.IndexAny(format, "{}")
		if at < 0 {
			return b.String() + format
		}
		b.add(format[:at])
		if format = format[at:]; strings.HasPrefix(format, "{{") || strings.HasPrefix(format, "}}") {
			b.add(format[:1])
			format = format[2:]
			continue
		}
		m := fieldSyntax.FindStringSubmatch(format)
		if m == nil {
			fail("a brace in the format starts no field; double it for the brace itself")
		}
		if format = format[len(m[0]):]; m[1] == "" {
			m[1] = strconv.Itoa(next)
			next++
		}
		b.add(braceField(c, m))
	}
}

func braceField(c *call, m []string) string {
	c.run.step()
	v, found := c.options.Get(m[1])
	if i, err := strconv.Atoi(m[1]); err == nil && i < len(c.rest) {
		v = c.rest[i]
	} else if !found {
		fail("the format needs the value %s, which is not given", m[1])
	}
	for _, step := range pathSyntax.FindAllStringSubmatch(m[2], -1) {
		v = c.follow(v, step[1]+step[2])
	}
	if m[3] == "r" || m[3] == "a" {
		v = repr(v)
	} else if m[3] == "s" || m[4] == "" {
		v = text(v)
	}
	spec := specSyntax.FindStringSubmatch(m[4])
	if spec == nil {
		fail("cannot read the format '%s'", m[4])
	}
	l := layout{
		fill: spec[1], align: spec[2], sign: strings.Trim(spec[3], "-"), prefixed: spec[4] != "",
		width: size(spec[6], 0), grouping: spec[7], precision: size(spec[8], -1), verb: spec[9],
	}
	if spec[5] != "" {
		l.fill = cmp.Or(l.fill, "0")
	}
	if _, isText := v.(string); isText {
		l.align, l.verb = cmp.Or(l.align, "<"), cmp.Or(l.verb, "s")
	} else if spec[5] != "" {
		l.align = cmp.Or(l.align, "=")
	}
	return l.write(v)
}

func (l layout) write(v any) string {
	var sign, body string
	switch l.verb {
	case "s":
		if body = toString(v); l.precision >= 0 {
			body = slice(body, nil, l.precision, nil).(string)
		}
	case "c":
		body = string(rune(toInt(v)))
	default:
		var negative bool
		if body, negative = strings.CutPrefix(l.number(v), "-"); negative {
			l.sign = "-"
		}
		if sign = l.sign; l.prefixed && l.verb != "" && strings.Contains("boxX", l.verb) {
			sign += "0" + l.verb
		}
		body = grouped(body, l.grouping)
	}
	room, fill := max(l.width-length(sign+body), 0), cmp.Or(l.fill, " ")
	switch l.align {
	case "<":
		return sign + body + repeatText(fill, room)
	case "^":
		return repeatText(fill, room/2) + sign + body + repeatText(fill, room-room/2)
	case "=":
		return sign + repeatText(fill, room) + body
	}
	return repeatText(fill, room) + sign + body
}

func (l layout) number(v any) string {
	if _, isInt := asInt(v); isInt && l.verb == "" {
		l.verb = "d"
	}
	if base := map[string]int{"b": 2, "o": 8, "d": 10, "x": 16, "X": 16}[l.verb]; base != 0 {
		signed := strconv.FormatInt(int64(toInt(v)), base)
		digits := strings.TrimPrefix(signed, "-")
		signed = signed[:len(signed)-len(digits)] + repeatText("0", l.precision-len(digits)) + digits
		if l.verb == "X" {
			return strings.ToUpper(signed)
		}
		return signed
	}
	f := toFloat(v)
	if math.IsInf(f, 0) || math.IsNaN(f) || l.verb == "" && l.precision < 0 {
		return text(f)
	}
	if l.precision < 0 {
		l.precision = 6
	}
	if l.verb == "%" {
		return strconv.FormatFloat(f*100, 'f', l.precision, 64) + "%"
	}
	return strconv.FormatFloat(f, strings.Replace(cmp.Or(l.verb, "g"), "F", "f", 1)[0], l.precision, 64)
}

// grouped puts separator between the thousands of a number's leading digits.
func grouped(number, separator string) string {
	if separator == "" {
		return number
	}
	digits := len(number) - len(strings.TrimLeft(number, "0123456789"))
	var b strings.Builder
	for i := range digits {
		if i > 0 && (digits-i)%3 == 0 {
			b.WriteString(separator)
		}
		b.WriteByte(number[i])
	}
	return b.String() + number[digits:]
}
