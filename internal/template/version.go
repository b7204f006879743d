package template

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"example.com/runner/internal/diag"
)

var versionOperators = map[string]string{"eq": "==", "=": "==", "ne": "!=", "<>": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}

var versionTests = table{
	"version|version_compare(version, operator?, strict?, version_type?)": func(c *call) any {
		operator := c.choice("operator", "eq", "==", "=", "ne", "!=", "<>", "lt", "<", "le", "<=", "gt", ">", "ge", ">=")
		kind := c.choice("version_type", "loose", "strict", "semver", "semantic", "pep440")
		if c.arg("strict") != nil && c.arg("version_type") != nil {
			fail("give strict or version_type, not both")
		} else if c.flag("strict") {
			kind = "strict"
		}
		if !truthy(c.input) || !c.flag("version") {
			fail("a version cannot be empty")
		}
		return holds(cmp.Or(versionOperators[operator], operator), compareVersions(kind, text(c.input), text(c.arg("version"))))
	},
}

var (
	loosePart    = regexp.MustCompile(`\d+|[a-z]+|[^\da-z.]+`)
	strictSyntax = regexp.MustCompile(`^\d+\.\d+(\.\d+)?([ab]\d+)?$`)
	pep440Syntax = regexp.MustCompile(`(?i)^v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(a|alpha|b|beta|c|rc|pre|preview)[-_.]?(\d*))?` +
		`(-\d+|[-_.]?(?:post|rev|r)[-_.]?\d*)?([-_.]?dev[-_.]?\d*)?(?:\+([a-z0-9._-]+))?$`)
)

func compareVersions(kind, a, b string) int {
	switch kind {
	case "semver", "semantic":
		read := func(s string) *semver.Version {
			v, err := semver.StrictNewVersion(s)
			if err != nil {
				fail("'%s' is not a semantic version", s)
			}
			return v
		}
		return read(a).Compare(read(b))
	case "strict", "pep440":
		return slices.CompareFunc(releaseKey(kind, a), releaseKey(kind, b), func(x, y []string) int {
			return slices.CompareFunc(x, y, compareDigits)
		})
	}
	return slices.CompareFunc(loosePart.FindAllString(a, -1), loosePart.FindAllString(b, -1), func(x, y string) int {
		if isDigits(x) != isDigits(y) {
			panic(diag.Hint(fmt.Errorf("cannot compare '%s' with '%s': one has a number where the other has '%s'", a, b, max(x, y)),
				"write both the same way, for example both with a leading v"))
		} else if isDigits(x) {
			return compareDigits(x, y)
		}
		return strings.Compare(x, y)
	})
}

func isDigits(s string) bool { return strings.Trim(s, "0123456789") == "" }

// compareDigits compares numbers of any length.
func compareDigits(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// releaseKey orders versions by PEP 440, of which strict versions are a subset.
func releaseKey(kind, version string) [][]string {
	m := pep440Syntax.FindStringSubmatch(strings.ToLower(version))
	if m == nil || kind == "strict" && !strictSyntax.MatchString(version) {
		fail("'%s' is not a %s version", version, kind)
	}
	release := strings.Split(m[2], ".")
	for len(release) > 1 && compareDigits(release[len(release)-1], "0") == 0 {
		release = release[:len(release)-1]
	}
	digits := func(s string) string { return s[len(strings.TrimRight(s, "0123456789")):] }
	stage, post, dev := "4", []string(nil), []string{"1"}
	if m[5] != "" {
		post = []string{digits(m[5])}
	}
	if m[6] != "" {
		dev = []string{"0", digits(m[6])}
	}
	if m[3] != "" {
		stage = cmp.Or(map[byte]string{'a': "1", 'b': "2"}[m[3][0]], "3")
	} else if m[5] == "" && m[6] != "" {
		stage = "0"
	}
	return [][]string{{m[1]}, release, {stage, m[4]}, post, dev, loosePart.FindAllString(m[7], -1)}
}
