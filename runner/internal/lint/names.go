package lint

import (
	"maps"
	"slices"
	"strings"
)

// names is a set in which "*" stands for any text.
type names struct {
	exact  map[string]bool
	shapes []string
}

func (n *names) add(all ...string) {
	if n.exact == nil {
		n.exact = map[string]bool{}
	}
	for _, name := range all {
		switch {
		case !strings.Contains(name, "*"):
			n.exact[name] = true
		case strings.Trim(name, "*_") != "": // a name that is all computed would excuse every mistake
			n.shapes = append(n.shapes, name)
		}
	}
}

func (n *names) has(name string) bool {
	return n.exact[name] || slices.ContainsFunc(n.shapes, func(shape string) bool { return fits(name, shape) })
}

func (n *names) list() []string { return slices.Sorted(maps.Keys(n.exact)) }

// fits reports whether text is shape with some text in place of each "*".
func fits(text, shape string) bool {
	parts := strings.Split(shape, "*")
	rest, ok := strings.CutPrefix(text, parts[0])
	if len(parts) == 1 {
		return text == shape
	}
	for _, part := range parts[1 : len(parts)-1] {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		ok = ok && found
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}
