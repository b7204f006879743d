package value

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestLastLinesAreTheEndOfLines(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		var text strings.Builder
		for range random.IntN(10) {
			text.WriteByte("a\r\n"[random.IntN(3)])
		}
		all, n := Lines(text.String()), 1+random.IntN(4)
		if got, total := LastLines(text.String(), n); total != len(all) || !slices.Equal(got, all[max(total-n, 0):]) {
			t.Fatalf("the last %d of %q are %q of %d", n, text.String(), got, total)
		}
	}
}
