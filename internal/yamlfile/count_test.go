package yamlfile

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"example.com/runner/internal/value"
)

func TestTooManyValuesAreRefusedUnread(t *testing.T) {
	for _, text := range []string{
		"[" + strings.Repeat("1,", value.MaxValues) + "1]", strings.Repeat("-\n", value.MaxValues+1), strings.Repeat("a:\n", value.MaxValues/2+1),
	} {
		if _, err := Parse("big.yaml", []byte(text), nil); !errors.Is(err, value.ErrTooManyValues) || !strings.HasPrefix(err.Error(), "big.yaml: ") {
			t.Errorf("%.8q: got %v", text, err)
		}
	}
	if _, err := value.ParseJSON([]byte("[" + strings.Repeat("1,", value.MaxValues) + "1]")); !errors.Is(err, value.ErrTooManyValues) {
		t.Errorf("JSON: got %v", err)
	}
	if _, err := value.ParseJSON([]byte(`"\"` + strings.Repeat(",", value.MaxValues+1) + `"`)); err != nil {
		t.Errorf("commas in a JSON text: got %v", err)
	}
}

func TestValuesAreCountedByTheirMarks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 8))
	var nodes int
	var grow func(depth int, flow bool) *yaml.Node
	grow = func(depth int, flow bool) *yaml.Node {
		nodes++
		n := &yaml.Node{Kind: []yaml.Kind{yaml.MappingNode, yaml.SequenceNode, yaml.ScalarNode}[random.IntN(3)], Value: "a-b"}
		if depth == 0 || n.Kind == yaml.ScalarNode {
			n.Kind = yaml.ScalarNode
			return n
		}
		if flow = flow || random.IntN(4) == 0; flow {
			n.Style = yaml.FlowStyle
		}
		for range 1 + random.IntN(4) {
			if n.Kind == yaml.MappingNode {
				n.Content = append(n.Content, grow(0, flow))
			}
			n.Content = append(n.Content, grow(depth-1, flow))
		}
		return n
	}
	for range 300 {
		nodes = 0
		text, err := yaml.Marshal(grow(4, false))
		if got := countValues(text); err != nil || got != nodes-1 {
			t.Fatalf("counted %d of %d, %v in\n%s", got, nodes-1, err, text)
		}
	}
}

func TestAMistakeInALargeFileHasItsLine(t *testing.T) {
	const lines = largestSearched / 50
	_, err := Parse("big.yaml", []byte(strings.Repeat("- "+strings.Repeat("x", 50)+"\n", lines)+"- a: b: c\n"), nil)
	if want := fmt.Sprintf("big.yaml:%d: invalid YAML", lines+1); err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}
