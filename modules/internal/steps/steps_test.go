package steps

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/runner/runner"
)

func TestOnlyAFailureStopsTheChanges(t *testing.T) {
	random, failure := rand.New(rand.NewPCG(1, 4)), errors.New("failure")
	for range 500 {
		var outcomes []error
		var changes []runner.Change
		applied := 0
		for range random.IntN(5) {
			outcome := []error{nil, runner.ErrUnchanged, runner.ErrUnchanged, failure}[random.IntN(4)]
			outcomes = append(outcomes, outcome)
			changes = append(changes, runner.Change{Apply: func(context.Context, runner.Writer) error { applied++; return outcome }})
		}
		want, wantApplied := runner.ErrUnchanged, len(changes)
		if at := slices.Index(outcomes, failure); at >= 0 {
			want, wantApplied = failure, at+1
		} else if slices.Contains(outcomes, nil) {
			want = nil
		}
		if got := AsOne(t.Context(), runner.Writer{}, changes...); !errors.Is(got, want) || applied != wantApplied {
			t.Fatalf("AsOne of %v gave %v after %d changes", outcomes, got, applied)
		}
		if got := Apply(t.Context(), runner.Writer{}, changes...); (got != nil) != errors.Is(want, failure) {
			t.Fatalf("Apply of %v gave %v", outcomes, got)
		}
	}
}
