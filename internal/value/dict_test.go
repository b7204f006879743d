package value

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestDictKeepsOrderAsItGrowsAndShrinks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	d, order, values := &Dict{}, []any{}, map[any]any{}
	for step := range 5000 {
		n := random.IntN(maxUnindexed)
		key := []any{n, fmt.Sprint(n)}[random.IntN(2)]
		before, earlier := Repr(d), d
		if d = d.Clone(); random.IntN(2) == 0 {
			d.Delete(key)
			delete(values, key)
			order = slices.DeleteFunc(order, func(other any) bool { return other == key })
		} else {
			if d.Set(key, step); values[key] == nil {
				order = append(order, key)
			}
			values[key] = step
		}
		var keys []any
		for key, v := range d.All() {
			if found, _ := d.Get(key); found != v || v != values[key] {
				t.Fatalf("step %d: %v is %v and %v, want %v", step, key, v, found, values[key])
			}
			keys = append(keys, key)
		}
		if _, has := d.Get(key); has != (values[key] != nil) || !slices.Equal(keys, order) || Repr(earlier) != before {
			t.Fatalf("step %d: got %s, want the keys %v", step, Repr(d), order)
		}
	}
}
