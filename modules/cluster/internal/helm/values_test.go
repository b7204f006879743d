package helm

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestMerge(t *testing.T) {
	base := Values{"a": map[string]any{"x": 1, "y": []any{1, 2}}, "b": map[string]any{"z": 1}}
	merged := Merge(base, Values{"a": map[string]any{"y": []any{3}}, "b": nil})
	merged.Set("a.new.deep", true)
	if got := fmt.Sprint(merged, base); got != "map[a:map[new:map[deep:true] x:1 y:[3]] b:<nil>] map[a:map[x:1 y:[1 2]] b:map[z:1]]" {
		t.Error(got)
	}
}

func TestEqualGoesByWhatHelmStores(t *testing.T) {
	if !(Values{"n": 1400}).Equal(Values{"n": 1400.0}) || !(Values{}).Equal(nil) || (Values{"n": 1400}).Equal(Values{"n": "1400"}) {
		t.Error("numbers must equal by value, and differ from text")
	}
}

func TestBeyondIsWhatAMergeAdds(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	tree := func() Values {
		v := Values{}
		for range random.IntN(6) {
			v.Set([]string{"a", "a.a", "a.b", "b.a.a", "b.a", "b.b", "c"}[random.IntN(7)], random.IntN(2))
		}
		return v
	}
	for range 2000 {
		a, b := tree(), tree()
		if !Merge(b, a.Beyond(b)).Equal(Merge(b, a)) || len(a.Beyond(Merge(b, a))) > 0 {
			t.Fatalf("%v beyond %v is %v", a, b, a.Beyond(b))
		}
	}
}
