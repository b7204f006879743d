package args

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/value"
)

type common struct {
	Mode string `yaml:"mode" default:"0644"`
}

type sample struct {
	common
	Path    string            `yaml:"path" aliases:"dest" required:"true"`
	Force   *bool             `yaml:"force"`
	Names   []string          `yaml:"names"`
	Lines   []string          `yaml:"lines" split:"false"`
	Wait    time.Duration     `yaml:"wait" default:"5m"`
	Port    int               `yaml:"port"`
	Upgrade string            `yaml:"upgrade" choices:"dist,yes,no"`
	Labels  map[string]string `yaml:"labels"`
	Inner   []common          `yaml:"inner"`
}

func (s sample) Validate() error {
	if s.Port < 0 {
		return errors.New("port is negative")
	}
	return nil
}

func decodeSample(pairs ...any) (sample, error) {
	decoded, err := For(reflect.TypeFor[sample]()).Decode(value.NewDict(pairs...))
	return decoded.Interface().(sample), err
}

func TestDecodeConvertsAsAnsibleDoes(t *testing.T) {
	got, err := decodeSample("dest", 12, "force", "no", "names", "a, b", "lines", "a, b", "port", "80", "upgrade", true,
		"labels", value.NewDict("n", 1), "inner", &value.Dict{}, "mode", nil)
	want := sample{common{"0644"}, "12", new(false), []string{"a", "b"}, []string{"a, b"}, 5 * time.Minute, 80, "yes",
		map[string]string{"n": "1"}, []common{{"0644"}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestDecodeRefuses(t *testing.T) {
	for want, pairs := range map[string][]any{
		`"path" is required`:         {"path", nil},
		"the same argument":          {"path", "a", "dest", "b"},
		"expected a single value":    {"path", []any{"a"}},
		"not a whole number":         {"path", "a", "port", 1.5},
		"not a number of seconds":    {"path", "a", "wait", -1},
		"port is negative":           {"path", "a", "port", -1},
		`item 1: unknown argument`:   {"path", "a", "inner", []any{value.NewDict("mdoe", 1)}},
		"labels: expected a mapping": {"path", "a", "labels", "x"},
	} {
		if _, err := decodeSample(pairs...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %s", pairs, err, want)
		}
	}
}

func TestWords(t *testing.T) {
	var got []string
	for _, word := range Words(`a=1  b="x y" c={{ d | default("e f") }} bare 'g=h' {{ k }}=v i='it\'s' j=`) {
		got = append(got, word.Name+"|"+word.Value)
	}
	want := []string{"a|1", "b|x y", `c|{{ d | default("e f") }}`, "|bare", "|'g=h'", "{{ k }}|v", "i|it's", "j|"}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestWordsLoseOnlyWhiteSpace(t *testing.T) {
	pieces := []string{" ", "\n", "a", "=", `"`, "'", `\`, "{{", "}}", "{%", "{", "é"}
	random := rand.New(rand.NewPCG(7, 8))
	for range 3000 {
		text := ""
		for range random.IntN(12) {
			text += pieces[random.IntN(len(pieces))]
		}
		between, from := "", 0
		for _, word := range Words(text) {
			between, from = between+text[from:word.Start], word.End
		}
		if strings.TrimSpace(between+text[from:]) != "" {
			t.Fatalf("%q lost %q", text, between+text[from:])
		}
	}
}

func TestWholeNumbersInText(t *testing.T) {
	for text, want := range map[string]int{"010": 10, "0": 0, "000": 0, "-08": -8, "0_9": 9, "2.0": 2, "2.00": 2, "1_000": 1000, "0x1F": 31} {
		var got int
		if err := Into(text, &got); err != nil || got != want {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "_1", "1.5", "1e3", "12:30"} {
		if err := Into(text, new(int)); err == nil {
			t.Errorf("%q is taken", text)
		}
	}
}

func TestEachItemOfAListMustBeAChoice(t *testing.T) {
	type listed struct {
		States []string `yaml:"states" choices:"deployed,failed"`
	}
	schema := For(reflect.TypeFor[listed]())
	for _, given := range []any{"deployed, failed", []any{"deployed", "failed"}} {
		if got, err := schema.Decode(value.NewDict("states", given)); err != nil || !reflect.DeepEqual(got.Interface(), listed{[]string{"deployed", "failed"}}) {
			t.Errorf("%v gives %v, %v", given, got, err)
		}
	}
	for _, given := range []any{"faild", "deployed,faild", []any{"deployed", "faild"}} {
		if _, err := schema.Decode(value.NewDict("states", given)); err == nil || !strings.Contains(err.Error(), "faild") {
			t.Errorf("%v gives %v", given, err)
		}
	}
}
