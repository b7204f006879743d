package addons

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
)

func reaches(needs map[string][]string, from, to string, seen map[string]bool) bool {
	return slices.ContainsFunc(needs[from], func(next string) bool {
		fresh := !seen[next]
		seen[next] = true
		return next == to || fresh && reaches(needs, next, to, seen)
	})
}

func TestRandomGraphs(t *testing.T) {
	r, cycles := rand.New(rand.NewPCG(5, 5)), 0
	for range 1000 {
		needs, fails, size := map[string][]string{}, map[string]bool{}, 1+r.IntN(12)
		for i := range size {
			name := strconv.Itoa(i)
			needs[name], fails[name] = nil, r.IntN(6) == 0
			for range r.IntN(5) / 2 * r.IntN(2) {
				needs[name] = append(needs[name], strconv.Itoa(r.IntN(size)))
			}
		}
		names := slices.Sorted(maps.Keys(needs))
		g, err := newGraph(needs)
		if cyclic := slices.ContainsFunc(names, func(name string) bool { return reaches(needs, name, name, map[string]bool{}) }); cyclic != (err != nil) {
			t.Fatalf("%v: %v", needs, err)
		} else if cyclic {
			cycles++
			continue
		}
		var visited sync.Map
		outcomes := g.walk(func(name string) error {
			for _, need := range needs[name] {
				if _, done := visited.Load(need); !done {
					t.Errorf("%v: %s came before %s", needs, name, need)
				}
			}
			if _, again := visited.LoadOrStore(name, true); again {
				t.Errorf("%v: %s came twice", needs, name)
			}
			if fails[name] && name == "0" {
				panic("a bug")
			} else if fails[name] {
				return errors.New("failed")
			}
			return nil
		})
		for _, name := range names {
			below := slices.DeleteFunc(slices.Clone(names), func(other string) bool { return !reaches(needs, name, other, map[string]bool{}) })
			blocked := slices.ContainsFunc(below, func(other string) bool { return fails[other] })
			if _, seen := visited.Load(name); seen == blocked || (outcomes[name] != nil) != (blocked || fails[name]) {
				t.Fatalf("%v, failing %v: %s was visited: %v, with the outcome %v", needs, fails, name, seen, outcomes[name])
			}
			if part := g.within(name).order; len(part) != len(below)+1 || part[len(part)-1] != name {
				t.Fatalf("%v: within %s is %v", needs, name, part)
			}
		}
	}
	if cycles < 100 || cycles > 800 {
		t.Errorf("%d of the graphs had cycles", cycles)
	}
}
