package lists

// Groups gathers items under keys, which keep the order in which they came. The zero value is empty.
type Groups[K comparable, T any] struct {
	Keys  []K
	Items map[K][]T
}

// Add puts an item last in its group.
func (g *Groups[K, T]) Add(key K, item T) {
	if g.Items == nil {
		g.Items = map[K][]T{}
	}
	if g.Items[key] == nil {
		g.Keys = append(g.Keys, key)
	}
	g.Items[key] = append(g.Items[key], item)
}

// All visits the groups in order.
func (g Groups[K, T]) All(yield func(K, []T) bool) {
	for _, key := range g.Keys {
		if !yield(key, g.Items[key]) {
			return
		}
	}
}

// GroupBy leaves out the items whose key is zero.
func GroupBy[K comparable, T any](items []T, key func(T) K) (g Groups[K, T]) {
	var none K
	for _, item := range items {
		if k := key(item); k != none {
			g.Add(k, item)
		}
	}
	return g
}
