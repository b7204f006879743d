package runner

import (
	"strings"
	"testing"
)

func TestTagsSelect(t *testing.T) {
	for _, c := range []struct {
		tags, only, skip string
		want             bool
	}{
		{"", "", "", true}, {"a", "", "", true}, {"a", "b", "", false}, {"a b", "b", "", true}, {"a b", "b", "a", false},
		{"always", "b", "", true}, {"always", "", "always", false}, {"always a", "", "a", false}, {"always", "", "all", true},
		{"never", "", "", false}, {"never a", "a", "", true}, {"never", "all", "", false}, {"never", "tagged", "", false},
		{"", "untagged", "", true}, {"a", "untagged", "", false}, {"a", "tagged", "", true}, {"", "tagged", "", false},
		{"a", "", "tagged", false}, {"", "", "untagged", false}, {"a", "a", "all", false},
	} {
		if got := tagsSelect(strings.Fields(c.tags), strings.Fields(c.only), strings.Fields(c.skip)); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
