package template

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var stringMethodTable = table{
	"split|rsplit(sep?, maxsplit?)": split,
	"splitlines(keepends?)":         func(c *call) any { return newList(splitLines(text(c.input), c.flag("keepends"))) },
	"strip|lstrip|rstrip(chars?)":   strip,
	"lower|casefold":                onText(strings.ToLower),
	"upper":                         onText(strings.ToUpper),
	"capitalize":                    onText(func(s string) string { return titled(s, func(rune) bool { return false }) }),
	"title":                         onText(func(s string) string { return titled(s, func(c rune) bool { return !unicode.IsLetter(c) }) }),
	"swapcase":                      onText(func(s string) string { return strings.Map(swapCase, s) }),
	"replace(old, new, count?)": func(c *call) any {
		return replaceText(text(c.input), toString(c.arg("old")), toString(c.arg("new")), c.intOr("count", -1))
	},
	"removeprefix(prefix)":                       func(c *call) any { return strings.TrimPrefix(text(c.input), toString(c.arg("prefix"))) },
	"removesuffix(suffix)":                       func(c *call) any { return strings.TrimSuffix(text(c.input), toString(c.arg("suffix"))) },
	"startswith|endswith(affix, start?, end?)":   hasAffix,
	"find|rfind|index|rindex(sub, start?, end?)": find,
	"count(sub, start?, end?)":                   func(c *call) any { return strings.Count(searched(c), toString(c.arg("sub"))) },
	"partition|rpartition(sep)":                  partition,
	"ljust|rjust|center(width, fillchar?)":       justify,
	"zfill(width)": func(c *call) any {
		s := text(c.input)
		sign := s[:min(1, len(s)-len(strings.TrimLeft(s, "+-")))]
		return sign + repeatText("0", toInt(c.arg("width"))-length(s)) + s[len(sign):]
	},
	"join(iterable)": func(c *call) any { return join(items(c.arg("iterable")), text(c.input), toString) },
	"format(*, **)":  func(c *call) any { return braceFormat(c) },
	// Text is bytes here already.
	"encode|decode(encoding?, errors?)": func(c *call) any {
		c.choice("encoding", "utf-8", "utf8", "UTF-8", "ascii")
		return c.input
	},
	"isdigit|isdecimal": allRunes(unicode.IsDigit),
	"isnumeric":         allRunes(unicode.IsNumber),
	"isalpha":           allRunes(unicode.IsLetter),
	"isalnum":           allRunes(func(c rune) bool { return unicode.IsLetter(c) || unicode.IsNumber(c) }),
	"isspace":           allRunes(unicode.IsSpace),
	"islower":           isLower,
	"isupper":           isUpper,
}

func onText[T any](do func(string) T) func(*call) any {
	return func(c *call) any { return do(text(c.input)) }
}

func allRunes(is func(rune) bool) func(*call) any {
	return onText(func(s string) bool { return s != "" && strings.TrimLeftFunc(s, is) == "" })
}

var (
	isLower = onText(func(s string) bool { return s == strings.ToLower(s) && s != strings.ToUpper(s) })
	isUpper = onText(func(s string) bool { return s == strings.ToUpper(s) && s != strings.ToLower(s) })
)

func swapCase(c rune) rune {
	if unicode.IsUpper(c) {
		return unicode.ToLower(c)
	}
	return unicode.ToUpper(c)
}

// titled gives a capital to the first character and to each one after a break.
func titled(s string, isBreak func(rune) bool) string {
	capital := true
	return strings.Map(func(c rune) rune {
		defer func() { capital = isBreak(c) }()
		if capital {
			return unicode.ToTitle(c)
		}
		return unicode.ToLower(c)
	}, s)
}

func join(parts []any, separator string, asText func(any) string) string {
	var b textBuilder
	for i, part := range parts {
		if i > 0 {
			b.add(separator)
		}
		b.add(asText(part))
	}
	return b.String()
}

func reversed(s string) string {
	runes := []rune(s)
	slices.Reverse(runes)
	return string(runes)
}

func split(c *call) any {
	s, separator, limit := toString(c.input), c.stringOr("sep", ""), c.intOr("maxsplit", -1)
	if c.arg("sep") == "" {
		fail("the separator is empty")
	}
	if limit < 0 || limit > maxItems {
		limit = maxItems
	}
	if !c.named("rsplit") {
		return newList(splitFromLeft(s, separator, limit))
	}
	parts := splitFromLeft(reversed(s), reversed(separator), limit)
	for i := range parts {
		parts[i] = reversed(parts[i])
	}
	slices.Reverse(parts)
	return newList(parts)
}

func splitFromLeft(s, separator string, limit int) (parts []string) {
	if separator != "" {
		return strings.SplitN(s, separator, limit+1)
	}
	for s = strings.TrimLeftFunc(s, unicode.IsSpace); s != ""; s = strings.TrimLeftFunc(s, unicode.IsSpace) {
		end := strings.IndexFunc(s, unicode.IsSpace)
		if end < 0 || len(parts) == limit {
			end = len(s)
		}
		parts, s = append(parts, s[:end]), s[end:]
	}
	return parts
}

func splitLines(s string, keepEnds bool) (lines []string) {
	for s != "" {
		end := strings.IndexAny(s, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
		if end < 0 {
			return append(lines, s)
		}
		_, size := utf8.DecodeRuneInString(s[end:])
		if strings.HasPrefix(s[end:], "\r\n") {
			size = 2
		}
		if keepEnds {
			end, size = end+size, 0
		}
		lines, s = append(lines, s[:end]), s[end+size:]
		checkItems(len(lines))
	}
	return lines
}

func strip(c *call) any {
	s, unwanted := text(c.input), unicode.IsSpace
	if c.arg("chars") != nil {
		chars := map[rune]bool{}
		for _, r := range toString(c.arg("chars")) {
			chars[r] = true
		}
		unwanted = func(r rune) bool { return chars[r] }
	}
	if !c.named("rstrip") {
		s = strings.TrimLeftFunc(s, unwanted)
	}
	if !c.named("lstrip") {
		s = strings.TrimRightFunc(s, unwanted)
	}
	return s
}

// searched is the part of the input between the arguments start and end.
func searched(c *call) string {
	if c.arg("start") == nil && c.arg("end") == nil {
		return text(c.input)
	}
	return slice(c.input, c.arg("start"), c.arg("end"), nil).(string)
}

func hasAffix(c *call) any {
	s, has := searched(c), strings.HasPrefix
	if c.named("endswith") {
		has = strings.HasSuffix
	}
	return slices.ContainsFunc(listed(c.arg("affix")), func(affix any) bool {
		c.run.step()
		return has(s, toString(affix))
	})
}

// listed gives a list's items, and anything else as the only item.
func listed(v any) []any {
	if l, ok := v.(*list); ok {
		return items(l)
	}
	return []any{v}
}

func find(c *call) any {
	s, index := searched(c), strings.Index
	if c.builtin.name[0] == 'r' {
		index = strings.LastIndex
	}
	at := index(s, toString(c.arg("sub")))
	if at < 0 && strings.HasSuffix(c.builtin.name, "index") {
		fail("the text is not there")
	} else if at < 0 {
		return -1
	}
	return length(slice(c.input, nil, c.intOr("start", 0), nil)) + length(s[:at])
}

func partition(c *call) any {
	s, separator := text(c.input), toString(c.arg("sep"))
	at, missing := strings.Index(s, separator), newTuple(s, "", "")
	if c.named("rpartition") {
		at, missing = strings.LastIndex(s, separator), newTuple("", "", s)
	}
	if at < 0 {
		return missing
	}
	return newTuple(s[:at], separator, s[at+len(separator):])
}

func justify(c *call) any {
	s, fill, width := text(c.input), c.stringOr("fillchar", " "), max(c.intOr("width", 80), 0)
	room := max(width-length(s), 0)
	left := map[string]int{"rjust": room, "center": room/2 + room&width&1}[c.builtin.name]
	return repeatText(fill, left) + s + repeatText(fill, room-left)
}
