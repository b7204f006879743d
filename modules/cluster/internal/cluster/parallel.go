package cluster

import (
	"golang.org/x/sync/errgroup"

	"example.com/runner/runner"
)

// Forks is how many hosts the run works on at a time.
func Forks(h runner.Reader) int {
	forks := runner.DefaultForks
	_, _ = h.Var("ansible_forks", &forks) // the engine's own, and always a number
	return max(1, forks)
}

// InParallel works on at most limit items at a time, and returns the results in the items' order.
func InParallel[T, R any](limit int, items []T, work func(T) R) []R {
	results := make([]R, len(items))
	var all errgroup.Group
	all.SetLimit(limit)
	for i, item := range items {
		all.Go(func() error { results[i] = work(item); return nil })
	}
	_ = all.Wait() // failures are among the results
	return results
}
