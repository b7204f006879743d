package value

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestJSONInPiecesIsTheSameJSON(t *testing.T) {
	random, parts := rand.New(rand.NewPCG(3, 4)), []string{"a", "é", "€", "😀", "\x00", "\x80", "\xf0\x9f", `"`, "\u2028", "<"}
	for range 20 {
		var text strings.Builder
		for text.Len() < 3*jsonPiece {
			text.WriteString(strings.Repeat(parts[random.IntN(len(parts))], 1+random.IntN(7)))
		}
		want, _ := encodeJSON(map[string]any{"a": []any{text.String(), 1, []any{}}, "b": map[string]any{}})
		var pieces []string
		rest, err := AppendJSON(nil, NewDict("a", []any{text.String(), 1, []any{}}, "b", &Dict{}), func(out []byte) []byte {
			if pieces = append(pieces, string(out)); !utf8.Valid(out) {
				t.Error("a piece ends within a character")
			}
			return out[:0]
		})
		if err != nil || len(pieces) < 2 || strings.Join(pieces, "")+string(rest) != string(want) {
			t.Fatalf("%d pieces differ from the whole: %v", len(pieces), err)
		}
	}
}
