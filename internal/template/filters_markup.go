package template

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
)

var markupFilters = table{
	"xmlattr(autospace?)": func(c *call) any {
		var b textBuilder
		for key, v := range toDict(c.input).entries().All() {
			if strings.ContainsAny(text(key), " \t\r\n\f\v/>=") {
				fail("%s cannot be the name of an attribute", repr(key))
			}
			if v = force(v); v != nil && !isUndefined(v) {
				b.add(" ", html.EscapeString(text(key)), `="`, html.EscapeString(text(v)), `"`)
			}
		}
		if !truthy(c.argOr("autospace", true)) {
			return strings.TrimPrefix(b.String(), " ")
		}
		return b.String()
	},
	"urlize(trim_url_limit?, nofollow?, target?, rel?)": func(c *call) any {
		return chunkSyntax.ReplaceAllStringFunc(html.EscapeString(text(c.input)), func(word string) string {
			m := punctuated.FindStringSubmatch(word)
			return m[1] + link(c, m[2]) + m[3]
		})
	},
}

var (
	punctuated  = regexp.MustCompile(`(?s)^((?:\(|&lt;)*)(.*?)((?:[).,]|&gt;)*)$`)
	linkSyntax  = regexp.MustCompile(`(?i)^(?:https?://[\w.%:\[\]-]+|www\.[\w.%-]+|(?:[\w%-]{2,}\.)+(?:com|net|int|edu|gov|org|info|mil))(?::\d+)?(?:[/?#]\S*)?$`)
	emailSyntax = regexp.MustCompile(`^(?:mailto:)?([^\s:]+@\w[\w.-]*\.\w+)$`)
)

func link(c *call, word string) string {
	if !linkSyntax.MatchString(word) {
		return emailSyntax.ReplaceAllString(word, `<a href="mailto:$1">$1</a>`)
	}
	target, shown := word, []rune(word)
	if !strings.Contains(word, "://") {
		target = "https://" + word
	}
	if limit := max(c.intOr("trim_url_limit", len(shown)), 0); len(shown) > limit {
		shown = append(shown[:limit], []rune("...")...)
	}
	relations := append(strings.Fields(c.stringOr("rel", "")), "noopener")
	if c.flag("nofollow") {
		relations = append(relations, "nofollow")
	}
	slices.Sort(relations)
	attributes := `rel="` + html.EscapeString(strings.Join(slices.Compact(relations), " ")) + `"`
	if c.flag("target") {
		attributes += ` target="` + html.EscapeString(c.stringOr("target", "")) + `"`
	}
	return fmt.Sprintf(`<a href="%s" %s>%s</a>`, target, attributes, string(shown))
}
