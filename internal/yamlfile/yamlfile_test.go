package yamlfile

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

func TestValuesAreTypedAsInAnsible(t *testing.T) {
	for text, want := range map[string]string{
		"[yes, No, on, OFF, y, 'yes']":                             "[True, False, True, False, 'y', 'yes']",
		"{on: 1, 80: a}":                                           "{True: 1, 80: 'a'}",
		"[1:30, 22:22, 1:30.5, 8080:80]":                           "[90, 1342, 90.5, '8080:80']",
		"[0o644, 089, 1e3, 1.0e3, 1.0e+3]":                         "['0o644', '089', '1e3', '1.0e3', 1000.0]",
		"[0644, 644, 0x1f, 0b11, 1_000, -0, 1.20, .5, 1.2.3]":      "[420, 644, 31, 3, 1000, 0, 1.2, 0.5, '1.2.3']",
		"[2025-12-22, ~, null, !!str 5, !unsafe 5, !!float 1]":     "['2025-12-22', None, None, '5', 5, 1.0]",
		"{a: 1, b: 2, a: 3}":                                       "{'a': 3, 'b': 2}",
		"[&a {x: 1, y: 1}, &b {y: 2, z: 2}, {<<: [*a, *b], x: 3}]": "[{'x': 1, 'y': 1}, {'y': 2, 'z': 2}, {'y': 1, 'z': 2, 'x': 3}]",
		"a:\t1\r\nb: 2\r\n":                                        "{'a': 1, 'b': 2}",
		`["\ud83d\ude42 a\/b \\/"]`:                                `['🙂 a/b \\/']`,
		"# nothing\n":                                              "None",
	} {
		node, err := Parse("f", []byte(text), nil)
		if got := value.Repr(node.Value()); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestOnlyTheUsersOwnTextIsATemplate(t *testing.T) {
	node, err := Parse("f", []byte("- a {{ b }}\n- !unsafe ['{{ b }}']\n- !expr b + 1"), nil)
	if err != nil {
		t.Fatal(err)
	}
	items := node.Value().([]any)
	if got := *items[0].(*value.Template); got.Pos.String() != "f:1:3" || got.Native || !value.Literal(items[1]) || !items[2].(*value.Template).Native {
		t.Errorf("got %#v", items)
	}
	if data, err := ParseData("f", []byte("['{{ b }}', !expr b]")); err != nil || !value.Literal(data) {
		t.Errorf("data holds a template: %v, %v", data, err)
	}
}

func TestRepeatedKeyWarns(t *testing.T) {
	var warnings []string
	if _, err := Parse("f", []byte("a: &x {b: 1}\nc: {<<: *x, b: 2}\na: 2"), func(w string) { warnings = append(warnings, w) }); err != nil {
		t.Fatal(err)
	}
	if len(warnings) != 1 || !strings.HasPrefix(warnings[0], "f:3:1: the key 'a' is repeated") {
		t.Errorf("got %q", warnings)
	}
}

func TestRefusalsHavePositions(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 10; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for text, want := range map[string]string{
		"a: 1\n---\nb: 2":               "f:3:1: a second YAML document",
		"a: {{ x }}":                    "f:1:4: a value that starts with",
		"a: {{ x }}/b":                  "f:1:11: invalid YAML",
		"a: !what x":                    "f:1:4: unknown YAML tag",
		"a: &x [*x]":                    "f:1:8: the alias *x is inside its own anchor",
		"a: 99999999999999999999":       "f:1:4: 99999999999999999999 does not fit",
		"a:\n  - b\n  - c\n d: 1\ne: 2": "f:4:2: invalid YAML",
		"a: 1\nb: \"open\nc: 2\n":       "f:2:4: invalid YAML",
		"a: 1\nb: *missing\n":           "f:2:",
		bomb:                            "aliases expand",
		strings.Repeat("[", 300) + strings.Repeat("]", 300): "nested more than",
	} {
		_, err := Parse("f", []byte(text), nil)
		if _, located := diag.PosOf(err); !located || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestByteOrderMarks(t *testing.T) {
	for _, data := range []string{"\xef\xbb\xbfa: é", "\xff\xfea\x00:\x00 \x00\xe9\x00", "\xfe\xff\x00a\x00:\x00 \x00\xe9"} {
		path := filepath.Join(t.TempDir(), "f")
		if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
		if node, err := Load(path, nil); err != nil || value.Repr(node.Value()) != "{'a': 'é'}" {
			t.Errorf("%q: got %v, %v", data, node.Value(), err)
		}
	}
}

func randomValue(random *rand.Rand, depth int) any {
	switch kind := random.IntN(7); {
	case kind == 0 && depth > 0:
		return []any{randomValue(random, depth-1), randomValue(random, depth-1)}
	case kind == 1 && depth > 0:
		return value.NewDict("z", randomValue(random, depth-1), "a", randomValue(random, depth-1))
	}
	scalars := []any{nil, true, random.IntN(2000) - 1000, float64(random.IntN(99)) / 4, "yes", "1.0", "a: b", "é\n\"'"}
	return scalars[random.IntN(len(scalars))]
}

func TestJSONReadsBackThroughBothParsers(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 500 {
		want := value.NewDict("v", randomValue(random, 4))
		data, err := json.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		asYAML, yamlErr := ParseData("f", data)
		asJSON, jsonErr := value.ParseJSON(data)
		if yamlErr != nil || jsonErr != nil || value.Repr(asYAML) != value.Repr(want) || value.Repr(asJSON) != value.Repr(want) {
			t.Fatalf("%s read back as %s (%v) and %s (%v)", data, value.Repr(asYAML), yamlErr, value.Repr(asJSON), jsonErr)
		}
	}
}
