package template

import (
	"html"
	"regexp"
	"strings"
	"unicode"
)

var (
	wordSyntax      = regexp.MustCompile(`[\pL\pN_]+`)
	chunkSyntax     = regexp.MustCompile(`\s+|\S+`)
	hyphenSyntax    = regexp.MustCompile(`\s+|\pL{2,}-\b|\S+`)
	markupSyntax    = regexp.MustCompile(`(?s)<!--.*?-->|<[^>]*>`)
	shellWordSyntax = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
)

var textFilters = table{
	"lower":      onText(strings.ToLower),
	"upper":      onText(strings.ToUpper),
	"capitalize": stringMethodTable["capitalize"],
	"title": onText(func(s string) string {
		return titled(s, func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune("-([{<", c) })
	}),
	"trim(chars?)":           strip,
	"center(width?)":         justify,
	"split(sep?, maxsplit?)": split,
	"replace(old, new, count?)": func(c *call) any {
		return replaceText(text(c.input), text(c.arg("old")), text(c.arg("new")), c.intOr("count", -1))
	},
	"format(*, **)": func(c *call) any {
		if c.options.Len() > 0 {
			return c.run.percentFormat(text(c.input), &dict{own: *c.options})
		}
		return c.run.percentFormat(text(c.input), newTuple(c.rest...))
	},
	"indent(width?, first?, blank?)":                                      indent,
	"truncate(length?, killwords?, end?, leeway?)":                        truncateText,
	"wordwrap(width?, break_long_words?, wrapstring?, break_on_hyphens?)": wordWrap,
	"wordcount":            onText(func(s string) int { return len(wordSyntax.FindAllStringIndex(s, -1)) }),
	"escape|e|forceescape": onText(html.EscapeString),
	"striptags": onText(func(s string) string {
		return html.UnescapeString(strings.Join(strings.Fields(markupSyntax.ReplaceAllString(s, "")), " "))
	}),
	"quote": func(c *call) any {
		s := printed(c.input)
		if shellWordSyntax.MatchString(s) {
			return s
		}
		return "'" + replaceText(s, "'", `'"'"'`, -1) + "'"
	},
	"comment(style?, decoration?, beginning?, end?, prefix?, prefix_count?, postfix?, postfix_count?, newline?)": comment,
}

func indent(c *call) any {
	margin, isText := c.arg("width").(string)
	if !isText {
		margin = repeatText(" ", c.intOr("width", 4))
	}
	var b textBuilder
	for i, line := range splitLines(toString(c.input)+"\n", false) {
		if i > 0 {
			b.add("\n")
		}
		if i == 0 && c.flag("first") || i > 0 && (line != "" || c.flag("blank")) {
			b.add(margin)
		}
		b.add(line)
	}
	return b.String()
}

func truncateText(c *call) any {
	s, limit, end := []rune(toString(c.input)), c.intOr("length", 255), c.stringOr("end", "...")
	if limit < length(end) {
		fail("the length is less than that of the ending")
	}
	if len(s)-limit <= max(c.intOr("leeway", 5), 0) {
		return c.input
	}
	kept := string(s[:limit-length(end)])
	if space := strings.LastIndexByte(kept, ' '); space >= 0 && !c.flag("killwords") {
		kept = kept[:space]
	}
	return kept + end
}

func wordWrap(c *call) any {
	width, chunks := c.intOr("width", 79), hyphenSyntax
	if width < 1 {
		fail("the width must be at least 1")
	}
	if !truthy(c.argOr("break_on_hyphens", true)) {
		chunks = chunkSyntax
	}
	var lines []any
	for _, paragraph := range splitLines(toString(c.input), false) {
		lines = append(lines, wrapChunks(chunks.FindAllString(paragraph, -1), width, truthy(c.argOr("break_long_words", true)))...)
	}
	return join(lines, c.stringOr("wrapstring", "\n"), text)
}

func wrapChunks(chunks []string, width int, breakWords bool) (lines []any) {
	var line []rune
	flush := func() {
		if kept := strings.TrimRightFunc(string(line), unicode.IsSpace); kept != "" {
			lines = append(lines, kept)
			checkItems(len(lines))
		}
		line = nil
	}
	for _, chunk := range chunks {
		runes := []rune(chunk)
		if len(line)+len(runes) > width && (len(runes) <= width || !breakWords || unicode.IsSpace(runes[0])) {
			if flush(); unicode.IsSpace(runes[0]) {
				continue
			}
		}
		for breakWords && len(line)+len(runes) > width {
			room := width - len(line)
			line, runes = append(line, runes[:room]...), runes[room:]
			flush()
		}
		line = append(line, runes...)
	}
	if flush(); lines == nil {
		return []any{""}
	}
	return lines
}

var commentStyles = map[string]struct{ beginning, decoration, end string }{
	"plain": {"", "# ", ""}, "erlang": {"", "% ", ""}, "c": {"", "// ", ""},
	"cblock": {"/*", " * ", " */"}, "xml": {"<!--", " - ", "-->"},
}

func comment(c *call) any {
	style := commentStyles[c.choice("style", "plain", "erlang", "c", "cblock", "xml")]
	newline, decoration := c.stringOr("newline", "\n"), c.stringOr("decoration", style.decoration)
	bare := strings.TrimRightFunc(decoration, unicode.IsSpace)
	var b textBuilder
	if beginning := c.stringOr("beginning", style.beginning); beginning != "" {
		b.add(beginning, newline)
	}
	if prefix := c.stringOr("prefix", bare); prefix != "" {
		b.add(repeatText(strings.TrimSuffix(prefix, newline)+newline, c.intOr("prefix_count", 1)))
	}
	body := decoration + replaceText(toString(c.input), newline, newline+decoration, -1)
	b.add(strings.ReplaceAll(body, decoration+newline, bare+newline))
	b.add(repeatText(newline+c.stringOr("postfix", bare), c.intOr("postfix_count", 1)))
	if end := c.stringOr("end", style.end); end != "" {
		b.add(newline, end)
	}
	return b.String()
}
