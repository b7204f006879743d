package files

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// What a transform applies to, by tar's letters.
const (
	ownNames        = 'r'
	symlinkTargets  = 's'
	hardLinkTargets = 'h'
)

// transform is one s/PATTERN/REPLACEMENT/FLAGS of tar's --transform.
type transform struct {
	pattern *regexp.Regexp
	// replacement is a template for Expand.
	replacement string
	flags       string
}

func parseTransforms(text string) (all []transform, err error) {
	for text != "" {
		if len(text) < 2 || text[0] != 's' {
			return nil, errors.New("it is not of the form s/PATTERN/REPLACEMENT/")
		}
		pattern, rest, hasPattern := cutUnescaped(text[2:], text[1])
		replacement, rest, hasReplacement := cutUnescaped(rest, text[1])
		if !hasPattern || !hasReplacement {
			return nil, fmt.Errorf("it lacks a %c", text[1])
		}
		var t transform
		if t.flags, text, _ = strings.Cut(rest, ";"); strings.Trim(t.flags, "gixrRsShH") != "" {
			return nil, fmt.Errorf("the flags %s are not all among g, i, x, r, s, h, R, S and H", t.flags)
		}
		if t.replacement, err = sedReplacement(replacement); err != nil {
			return nil, err
		}
		if t.pattern, err = sedPattern(pattern, t.flags); err != nil {
			return nil, err
		}
		all = append(all, t)
	}
	return all, nil
}

func cutUnescaped(text string, delimiter byte) (before, after string, found bool) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case delimiter:
			return text[:i], text[i+1:], true
		}
	}
	return text, "", false
}

var sedToken = regexp.MustCompile(`(?s)\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|\\.|.`)

// sedPattern reads a POSIX expression: a basic one, where ( ) { } | + ? need a backslash, unless flags has x.
func sedPattern(pattern, flags string) (*regexp.Regexp, error) {
	basic, translated := !strings.Contains(flags, "x"), "(?s)"
	if strings.Contains(flags, "i") {
		translated = "(?si)"
	}
	for _, token := range sedToken.FindAllString(pattern, -1) {
		switch bare, escaped := strings.CutPrefix(token, `\`); {
		case token[0] == '[':
			token = strings.ReplaceAll(token, `\`, `\\`)
		case basic && escaped && strings.ContainsAny(bare, "(){}|+?"):
			token = bare
		case basic && strings.ContainsAny(token, "(){}|+?"):
			token = `\` + token
		}
		translated += token
	}
	compiled, err := regexp.Compile(translated)
	if err == nil {
		compiled.Longest()
	}
	return compiled, err
}

var replacementToken = regexp.MustCompile(`(?s)\\.|.`)

func sedReplacement(replacement string) (template string, err error) {
	for _, token := range replacementToken.FindAllString(replacement, -1) {
		switch bare, escaped := strings.CutPrefix(token, `\`); {
		case token == "&":
			template += "${0}"
		case escaped && strings.ContainsAny(bare, "0123456789"):
			template += "${" + bare + "}"
		case escaped && strings.ContainsAny(bare, "LUluEabfnrtv"):
			return "", fmt.Errorf("the replacement cannot have %s", token)
		default:
			template += strings.ReplaceAll(bare, "$", "$$")
		}
	}
	return template, nil
}

// transformed gives tar's result, which is for a name without its last slash.
func transformed(transforms []transform, name string, scope rune) string {
	if scope == ownNames && len(transforms) > 0 {
		name = strings.TrimSuffix(name, "/")
	}
	for _, t := range transforms {
		if strings.Contains(t.flags, strings.ToUpper(string(scope))) {
			continue
		}
		if strings.Contains(t.flags, "g") {
			name = t.pattern.ReplaceAllString(name, t.replacement)
		} else if match := t.pattern.FindStringSubmatchIndex(name); match != nil {
			name = name[:match[0]] + string(t.pattern.ExpandString(nil, t.replacement, name, match)) + name[match[1]:]
		}
	}
	return name
}
