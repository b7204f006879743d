// Package yamlfile reads YAML as Ansible does (YAML 1.1) and remembers where everything was.
package yamlfile

import (
	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

// Kind is the shape of a node.
type Kind int

// The shapes of a node.
const (
	Scalar Kind = iota
	List
	Map
)

// Node is a piece of a document, with aliases and merge keys resolved.
type Node struct {
	Kind   Kind
	Pos    diag.Pos
	Scalar any    // typed; a *value.Template if it has to be evaluated
	Text   string // the scalar as written, so 1.20 keeps its zero
	Items  []*Node
	Pairs  []Pair
	// Encrypted marks what was read from a vault file.
	Encrypted bool
	// spelled marks a scalar whose Text counts if it is a number: the user typed it, and gave it no tag.
	spelled bool
}

// Pair is one entry of a map.
type Pair struct {
	Key, Value *Node
}

// Name is the key as text.
func (p Pair) Name() string { return p.Key.Text }

// Null reports whether the node is absent, empty or null.
func (n *Node) Null() bool { return n == nil || n.Kind == Scalar && n.Scalar == nil }

// Get returns a map's entry, or nil.
func (n *Node) Get(name string) *Node {
	if n != nil {
		for _, pair := range n.Pairs {
			if pair.Name() == name {
				return pair.Value
			}
		}
	}
	return nil
}

// Value drops the positions, apart from those that templates and numerals keep.
func (n *Node) Value() any {
	switch {
	case n == nil:
		return nil
	case n.Kind == List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.Value()
		}
		return items
	case n.Kind == Map:
		d := &value.Dict{}
		d.Grow(len(n.Pairs))
		for _, pair := range n.Pairs {
			d.Set(pair.Key.Value(), pair.Value.Value())
		}
		return d
	case n.spelled:
		return value.AsTyped(n.Scalar, n.Text, n.Pos)
	}
	return n.Scalar
}

// Describe names the node's shape for an error message.
func (n *Node) Describe() string {
	switch {
	case n.Null():
		return "nothing"
	case n.Kind == List:
		return "a list"
	case n.Kind == Map:
		return "a mapping"
	case n.Encrypted:
		return "a single value"
	}
	return value.Repr(n.Scalar)
}

// Vars reads a mapping of variables. An empty node has none.
func (n *Node) Vars() (*value.Dict, error) {
	if n.Null() {
		return &value.Dict{}, nil
	}
	vars, ok := n.Value().(*value.Dict)
	if !ok {
		return nil, diag.Hint(diag.Errorf(n.Pos, "expected a mapping of variables, found %s", n.Describe()),
			"write one \"name: value\" a line")
	}
	return vars, nil
}
