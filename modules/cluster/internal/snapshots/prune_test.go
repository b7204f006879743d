package snapshots

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestPruningKeepsWhatEitherRuleKeeps(t *testing.T) {
	random, now := rand.New(rand.NewPCG(1, 1)), time.Unix(1_800_000_000, 0)
	for range 1000 {
		paths := []string{"/s/nightly-cp1", "/s/nightly2-cp1-1000000000", "/nightly-/other-cp1-1000000000.db",
			"/s/nightly-x-cp1-1000000000", "/s/nightly-cp1-cp1-1000000000", "/s/nightly-cp2-1000000000", "/s/nightly-cp1-1000000000-1000000000"}
		ages := random.Perm(100)[:random.IntN(8)]
		for _, age := range ages {
			paths = append(paths, fmt.Sprintf("/s/nightly-cp1-%d%s", now.Unix()-int64(age)*3600, []string{"", ".db", ".zip"}[age%3]))
		}
		keep, hours := random.IntN(4), random.IntN(3)*30
		var want, got []int
		for rank, age := range slices.Sorted(slices.Values(ages)) {
			if rank > 0 && rank >= keep && age >= hours {
				want = append(want, age)
			}
		}
		for _, s := range expired(named(paths, "nightly", "cp1"), keep, time.Duration(hours)*time.Hour, now) {
			got = append(got, int(now.Sub(s.made).Hours()))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("ages %v, keep %d, keep_for %dh: deletes %v, want %v", ages, keep, hours, got, want)
		}
	}
}
