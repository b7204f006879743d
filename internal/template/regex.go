package template

import (
	"regexp"

	"example.com/runner/internal/pyregex"
)

var (
	groupSyntax       = regexp.MustCompile(`^\\(?:(\d+)|g<(\w+)>)$`)
	posixSpecialChars = regexp.MustCompile(`[\].\[^$*\\]`)
)

var regexFilters = table{
	"regex_search(pattern, *, **)":                    regexSearch,
	"regex_findall(pattern, multiline?, ignorecase?)": regexFindAll,
	"regex_replace(pattern?, replacement?, ignorecase?, multiline?, count?, mandatory_count?)": func(c *call) any {
		result, count, err := pattern(c).Sub(text(c.input), c.stringOr("replacement", ""), c.intOr("count", 0))
		if wanted := c.intOr("mandatory_count", 0); err == nil && wanted != 0 && count != wanted {
			fail("the pattern matched %d times, and must match %d times", count, wanted)
		}
		return must(result, err)
	},
	"regex_escape(re_type?)": func(c *call) any {
		if c.choice("re_type", "python", "posix_basic") == "python" {
			return pyregex.Escape(text(c.input))
		}
		return posixSpecialChars.ReplaceAllString(text(c.input), `\$0`)
	},
}

var regexTests = table{
	"match(pattern, ignorecase?, multiline?)":  func(c *call) any { return must(pattern(c).Match(text(c.input))) != nil },
	"search(pattern, ignorecase?, multiline?)": func(c *call) any { return must(pattern(c).Search(text(c.input))) != nil },
	"regex(pattern, ignorecase?, multiline?, match_type?)": func(c *call) any {
		re := pattern(c)
		ways := map[string]func(string) (*pyregex.Match, error){"search": re.Search, "match": re.Match, "fullmatch": re.FullMatch}
		return must(ways[c.choice("match_type", "search", "match", "fullmatch")](text(c.input))) != nil
	},
}

func pattern(c *call) *pyregex.Regexp {
	var flags pyregex.Flags
	if c.flag("ignorecase") {
		flags |= pyregex.IgnoreCase
	}
	if c.flag("multiline") {
		flags |= pyregex.Multiline
	}
	return must(pyregex.Compile(toString(c.argOr("pattern", "")), flags))
}

func regexSearch(c *call) any {
	c.keywords("ignorecase", "multiline")
	re := pattern(c)
	match := must(re.Search(text(c.input)))
	groups := make([]any, len(c.rest))
	for i, reference := range c.rest {
		m := groupSyntax.FindStringSubmatch(toString(reference))
		if m == nil {
			fail(`%s names no group; write '\1' or '\g<name>' (in a YAML value's {{ }}, with one backslash)`, text(reference))
		}
		if match != nil {
			if group, ok := match.Group(must(re.GroupNumber(m[1] + m[2]))); ok {
				groups[i] = group
			}
		}
	}
	if match == nil {
		return nil
	} else if len(groups) > 0 {
		return newList(groups)
	}
	whole, _ := match.Group(0)
	return whole
}

func regexFindAll(c *call) any {
	re := pattern(c)
	found := &list{}
	for _, match := range must(re.FindAll(text(c.input))) {
		groups := make([]any, re.Groups()+1)
		for i := range groups {
			groups[i], _ = match.Group(i)
		}
		if re.Groups() > 1 {
			found.raw = append(found.raw, newTuple(groups[1:]...))
		} else {
			found.raw = append(found.raw, groups[re.Groups()])
		}
	}
	return found
}
