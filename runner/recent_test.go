package runner_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

func TestARecentReadingServesOnlyTasksThatChangeNothing(t *testing.T) {
	file, reads := filepath.Join(t.TempDir(), "state"), 0
	type wantArgs struct {
		Text string `yaml:"text"`
	}
	want := runner.NewModule("want", "A test.", func(ctx context.Context, h runner.Reader, a wantArgs) (runner.Plan, error) {
		have, err := runner.Recent(ctx, h, file, func() (string, error) {
			reads++
			return h.Output(ctx, "cat", file)
		})
		if have == a.Text {
			return runner.Plan{}, err
		}
		return runner.Plan{Changes: []runner.Change{{Summary: "from " + have + " to " + a.Text, Apply: func(context.Context, runner.Writer) error {
			return os.WriteFile(file, []byte(a.Text), 0o600)
		}}}}, err
	})
	// It stands for somebody else, of whom the engine knows nothing.
	meddle := runner.NewModule("meddle", "A test.", func(context.Context, runner.Reader, struct{}) (runner.Plan, error) {
		return runner.Plan{}, os.WriteFile(file, []byte("theirs"), 0o600)
	})
	wait := runner.NewModule("wait", "A test.", func(context.Context, runner.Reader, struct{}) (runner.Plan, error) {
		return runner.Plan{Changes: []runner.Change{{Passive: true, Apply: func(context.Context, runner.Writer) error {
			return os.WriteFile(file, []byte("later"), 0o600)
		}}}}, nil
	})
	probe := runner.NewModule("probe", "A test.", func(ctx context.Context, h runner.Reader, _ struct{}) (runner.Plan, error) {
		return runner.Plan{}, runner.Until(ctx, 5*time.Second, "a third reading", func(ctx context.Context) error {
			if n, _ := runner.Recent(ctx, h, "count", func() (int, error) { reads++; return reads, nil }); n < 3 {
				return errors.New("not yet")
			}
			return nil
		})
	})
	p := playtest.Local(t, want, meddle, wait, probe)
	p.Options.Ask = func(context.Context, string, bool) (string, error) {
		return "", os.WriteFile(file, []byte("edited"), 0o600)
	}
	run := func(tasks string) playtest.Outcome {
		if err := os.WriteFile(file, []byte("one"), 0o600); err != nil {
			t.Fatal(err)
		}
		reads = 0
		return p.Run(playtest.Tasks(tasks))
	}

	if run("- want: {text: one}\n- want: {text: one}\n- want: {text: one}").WantUnchanged(); reads != 1 {
		t.Errorf("three unchanged tasks read %d times", reads)
	}
	run("- want: {text: one}\n- wait:\n- want: {text: one}").WantChanged("from later to one")
	run("- want: {text: one}\n- want: {text: two}\n- want: {text: one}").WantChanged("from one to two", "from two to one")
	run("- want: {text: one}\n- pause: {prompt: Edit it}\n- want: {text: one}").WantChanged("from edited to one")
	run("- probe:").WantOK()
	run("- want: {text: one}\n- meddle:\n- want: {text: two}").WantChanged("from theirs to two")
	run("- want: {text: one}\n- meddle:\n- want: {text: theirs}").WantUnchanged()
}
