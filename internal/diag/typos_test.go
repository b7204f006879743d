package diag

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestEveryOneSlipIsATypo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	letter := func() byte { return "abcdefghijklmnopqrstuvwxyz_"[random.IntN(27)] }
	for range 2000 {
		meant := make([]byte, 4+random.IntN(20))
		for i := range meant {
			meant[i] = letter()
		}
		typed, at := slices.Clone(meant), random.IntN(len(meant)-1)
		switch random.IntN(4) {
		case 0:
			typed[at] = letter()
		case 1:
			typed = slices.Delete(typed, at, at+1)
		case 2:
			typed = slices.Insert(typed, at, letter())
		default:
			typed[at], typed[at+1] = typed[at+1], typed[at]
		}
		if got := Typo(string(typed), []string{string(meant)}); got != string(meant) && !slices.Equal(typed, meant) {
			t.Fatalf("%s is not taken for %s", typed, meant)
		}
	}
}
