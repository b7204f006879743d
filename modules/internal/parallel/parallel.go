// Package parallel works on many items at once. A failure is part of an item's result, and stops no other.
package parallel

import (
	"golang.org/x/sync/errgroup"

	"example.com/runner/runner"
)

// Each works on at most limit items at a time.
func Each[T any](items []T, limit int, work func(i int, item T)) {
	var all errgroup.Group
	all.SetLimit(limit)
	for i, item := range items {
		all.Go(func() error { work(i, item); return nil })
	}
	_ = all.Wait() // the work returns no errors
}

// Map works on runner.DefaultForks items at a time, and returns the results in the items' order.
func Map[T, R any](items []T, work func(T) R) []R {
	results := make([]R, len(items))
	Each(items, runner.DefaultForks, func(i int, item T) { results[i] = work(item) })
	return results
}
