package diag

import (
	"errors"
	"fmt"
	"testing"
)

func TestNearest(t *testing.T) {
	known := []string{"copy", "command", "template", "apt", "when", "become_user"}
	for name, want := range map[string]string{"cpoy": "copy", "Template": "template", "comand": "command",
		"becom_usr": "become_user", "zz": "", "firewall": ""} {
		if got := Nearest(name, known); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestFindingsKeepTheirPositionsAndHints(t *testing.T) {
	inner := Hint(Errorf(Pos{"a.yaml", 2, 3}, "first"), "mend it")
	both := fmt.Errorf("%w and %w", errors.New("x"), errors.New("y"))
	findings := Split(errors.Join(At(Pos{"b.yaml", 9, 9}, inner), errors.Join(nil, both)))
	if len(findings) != 2 || findings[0].Error() != "a.yaml:2:3: first" || HintOf(findings[0]) != "mend it" || findings[1].Error() != "x and y" {
		t.Errorf("got %q", findings)
	}
}
