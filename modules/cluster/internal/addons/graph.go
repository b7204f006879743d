package addons

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/internal/lists"
)

// graph is names with what each depends on. order has every name after its needs.
type graph struct {
	order []string
	needs map[string][]string
}

func newGraph(needs map[string][]string) (graph, error) {
	g, names := graph{needs: needs}, slices.Sorted(maps.Keys(needs))
	var findings []error
	var visit func(name string, trail []string)
	visit = func(name string, trail []string) {
		if start := slices.Index(trail, name); start >= 0 {
			findings = append(findings, diag.Hint(fmt.Errorf("addons depend on each other in a cycle: %s -> %s", strings.Join(trail[start:], " -> "), name),
				"remove one of these from its dependsOn"))
			return
		}
		if slices.Contains(g.order, name) {
			return
		}
		for _, need := range lists.Union(needs[name]) {
			if _, known := needs[need]; known {
				visit(need, append(trail, name))
			} else {
				findings = append(findings, unlisted(name, need, names))
			}
		}
		g.order = append(g.order, name)
	}
	for _, name := range names {
		visit(name, nil)
	}
	return g, errors.Join(findings...)
}

func unlisted(name, need string, names []string) error {
	err := fmt.Errorf("addon %s depends on %q, which is not listed", name, need)
	if nearest := diag.Nearest(need, names); nearest != "" && nearest != name {
		return diag.Hint(err, "did you mean %q?", nearest)
	}
	return diag.Hint(err, "add it to the addons")
}

// within is the part of the graph that these names need, themselves included.
func (g graph) within(names ...string) graph {
	part := graph{needs: map[string][]string{}}
	names = slices.Clone(names)
	for _, name := range slices.Backward(g.order) {
		if slices.Contains(names, name) {
			part.order, part.needs[name] = slices.Insert(part.order, 0, name), g.needs[name]
			names = append(names, g.needs[name]...)
		}
	}
	return part
}

// blockedError is the outcome of a name that was not visited.
type blockedError struct{ by string }

func (e blockedError) Error() string { return "skipped, because " + e.by + " failed" }

const parallel = 8

// walk visits each name once its needs have succeeded, several at a time, and returns the outcomes.
func (g graph) walk(visit func(name string) error) map[string]error {
	outcomes, slots := map[string]func() error{}, make(chan struct{}, parallel)
	for _, name := range g.order {
		outcomes[name] = sync.OnceValue(func() (err error) {
			for _, need := range g.needs[name] {
				if err := outcomes[need](); err != nil {
					if blocked, indirect := errors.AsType[blockedError](err); indirect {
						return blocked
					}
					return blockedError{need}
				}
			}
			slots <- struct{}{}
			defer func() {
				// The engine recovers only its own goroutine, and the other addons are in mid-change.
				if <-slots; err == nil {
					if cause := recover(); cause != nil {
						err = fmt.Errorf("crashed: %v", cause)
					}
				}
			}()
			return visit(name)
		})
	}
	for _, outcome := range outcomes {
		go func() { _ = outcome() }() // awaited below
	}
	ended := map[string]error{}
	for name, outcome := range outcomes {
		ended[name] = outcome()
	}
	return ended
}
