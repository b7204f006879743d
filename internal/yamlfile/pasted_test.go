package yamlfile

import (
	"strings"
	"testing"

	"example.com/runner/internal/diag"
)

func TestTextPastedFromAPageIsExplained(t *testing.T) {
	for text, hint := range map[string]string{
		"```yaml\na: 1\n```\n":          "remove the ```",
		"all:\n  a:\u00a0x\n  b: y\n":   "no-break space",
		"all:\n  b: y\n  a:\u00a0x\nc:": "no-break space",
	} {
		if _, err := Parse("f", []byte(text), nil); !strings.Contains(diag.HintOf(err), hint) {
			t.Errorf("%q: %v; hint: %s", text, err, diag.HintOf(err))
		}
	}
}
