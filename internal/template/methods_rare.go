package template

import (
	"math"
	"math/big"
	"regexp"
	"strings"
	"unicode"
)

var identifierSyntax = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

var rareStringMethods = table{
	"isascii": onText(func(s string) bool {
		return !strings.ContainsFunc(s, func(c rune) bool { return c > unicode.MaxASCII })
	}),
	"isprintable":  onText(func(s string) bool { return strings.TrimLeftFunc(s, unicode.IsPrint) == "" }),
	"isidentifier": onText(identifierSyntax.MatchString),
	"istitle": onText(func(s string) bool {
		return strings.ToLower(s) != s && s == titled(s, func(c rune) bool { return !unicode.IsLetter(c) })
	}),
	"expandtabs(tabsize?)": func(c *call) any {
		var b textBuilder
		size, column := c.intOr("tabsize", 8), 0
		for _, r := range text(c.input) {
			piece := string(r)
			if r == '\t' {
				piece = repeatText(" ", size-column%max(size, 1))
			}
			if b.add(piece); r == '\n' || r == '\r' {
				column = 0
			} else {
				column += length(piece)
			}
		}
		return b.String()
	},
	"format_map(mapping)": func(c *call) any {
		c.options = toDict(c.arg("mapping")).entries().Clone()
		for key, v := range c.options.All() {
			c.options.Set(key, force(v))
		}
		return braceFormat(c)
	},
	"maketrans(from, to, dropped?)": func(c *call) any {
		from, to, translation := []rune(toString(c.arg("from"))), []rune(toString(c.arg("to"))), &dict{}
		if len(from) != len(to) {
			fail("the two texts are not of one length")
		}
		for i := range from {
			translation.set(int(from[i]), int(to[i]))
		}
		for _, r := range c.stringOr("dropped", "") {
			translation.set(int(r), nil)
		}
		return translation
	},
	"translate(table)": func(c *call) any {
		var b textBuilder
		for _, r := range text(c.input) {
			replacement, found := toDict(c.arg("table")).get(int(r))
			if code, isCode := replacement.(int); isCode {
				replacement = string(rune(code))
			} else if !found {
				replacement = string(r)
			}
			b.add(printed(replacement))
		}
		return b.String()
	},
}

var rareDictMethods = table{
	"popitem": func(c *call) any {
		pairs := toDict(c.input).pairs()
		if len(pairs) == 0 {
			fail("the dict is empty")
		}
		last := pairs[len(pairs)-1].(*list)
		toDict(c.input).entries().Delete(last.raw[0])
		return last
	},
	"fromkeys(keys, value?)": func(c *call) any {
		d := &dict{}
		for _, key := range items(c.arg("keys")) {
			d.set(key, c.arg("value"))
		}
		return d
	},
}

var numberMethods = define(table{
	"bit_length": func(c *call) any { return big.NewInt(int64(toInt(c.input))).BitLen() },
	"is_integer": func(c *call) any { return math.Mod(toFloat(c.input), 1) == 0 },
})
