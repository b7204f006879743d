package runner_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

type sizeResult struct {
	Size int `yaml:"size,omitempty" doc:"In bytes."`
}

type fileResult struct {
	sizeResult
	Paths []string `yaml:"paths"`
}

var measure = runner.NewModule("measure", "Measures. It is quick.", func(context.Context, runner.Reader, struct{}) (runner.Plan, error) {
	return runner.Plan{Values: fileResult{sizeResult{1}, nil}}, nil
})

func TestAModulesPageListsWhatItReturns(t *testing.T) {
	page, err := runner.Inspect(runner.Options{Modules: []runner.Module{measure.Returning(fileResult{}, "rc, size")}}).Reference("measure")
	if want := "Returns:\n\n- `paths` (list)\n- `rc`\n- `size` (number): In bytes.\n"; err != nil || !strings.HasSuffix(page, want) {
		t.Errorf("got %v:\n%s", err, page)
	}
}

// complaints keeps what would have failed a test.
type complaints struct {
	testing.TB
	text string
}

func (c *complaints) Errorf(format string, args ...any) { c.text += fmt.Sprintf(format, args...) }

func TestPlaytestFailsAKeyThatThePageLacks(t *testing.T) {
	for listed, fails := range map[string]bool{"paths": true, "paths, size": false, "*": false} {
		seen := &complaints{TB: t}
		playtest.Local(seen, measure.Returning(listed)).Run(playtest.Tasks("- measure:")).WantOK()
		if strings.Contains(seen.text, `measure returns "size"`) != fails {
			t.Errorf("with %q listed: %q", listed, seen.text)
		}
	}
}

func TestAReaderCannotBecomeAWriter(t *testing.T) {
	var failures []error
	forge := runner.NewModule("forge", "", func(ctx context.Context, h runner.Reader, _ struct{}) (runner.Plan, error) {
		forged := runner.Writer{Reader: h}
		_, raw := forged.Raw(ctx, "true")
		peer, _ := forged.Peer(h.Name())
		failures = []error{raw, forged.Run(ctx, "true"), forged.Lock(ctx), forged.AsRoot().Run(ctx, "true"), peer.Run(ctx, "true")}
		return runner.Plan{}, nil
	})
	playtest.Local(t, forge).Run(playtest.Tasks("- forge:")).WantOK()
	if got := strings.Count(fmt.Sprint(failures), "while it was only planning"); got != 5 {
		t.Errorf("%d of 5 were refused: %v", got, failures)
	}
}
