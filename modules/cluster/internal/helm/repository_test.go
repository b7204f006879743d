package helm

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestTheNewestAcceptedVersionIsFoundInAnyOrder(t *testing.T) {
	offered, random := strings.Fields("0.9.0 1.2.0 v1.10.0 2.0.0 2.1.0-rc.1 latest"), rand.New(rand.NewPCG(3, 4))
	for range 100 {
		random.Shuffle(len(offered), func(i, j int) { offered[i], offered[j] = offered[j], offered[i] })
		index := "entries: {other: [{version: 9.0.0}], shop: [{version: " + strings.Join(offered, "}, {version: ") + "}]}"
		for asked, want := range map[string]string{
			"": "2.0.0", "^1": "v1.10.0", "1.10.0": "v1.10.0", "v1.2.0": "1.2.0", ">=2.0.0-0": "2.1.0-rc.1", "2.1.0-rc.1": "2.1.0-rc.1",
			"9.0.0": "it lists no chart shop 9.0.0", "^3": "it lists no chart shop ^3",
		} {
			found, err := Source{Ref: "shop", Repository: "https://charts.example", Version: asked}.listed([]byte(index))
			if found.Version != want && fmt.Sprint(err) != want {
				t.Fatalf("%q of %q gives %q, %v; want %s", asked, offered, found.Version, err, want)
			}
		}
	}
}
