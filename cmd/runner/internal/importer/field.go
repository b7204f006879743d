package importer

import (
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
)

// field is a place in a YAML document, which may be empty. Reading it marks it, so that whatever
// was never read can be listed.
type field struct {
	*yamlfile.Node
	path string
	pos  diag.Pos
	c    *cluster
	// marks holds true for what was used or listed whole, and false for what was looked into.
	marks map[*yamlfile.Node]bool
}

// at follows keys with dots between them.
func (f field) at(path string) field {
	for key := range strings.SplitSeq(path, ".") {
		entries := f.entries()
		next := field{path: f.path + "." + key, pos: f.pos, c: f.c, marks: f.marks}
		if i := slices.IndexFunc(entries, func(e entry) bool { return e.key == key }); i >= 0 {
			next = entries[i].field
		}
		f = next
	}
	return f
}

type entry struct {
	key string
	field
}

func (f field) open(kind yamlfile.Kind) bool {
	if f.Node == nil || f.Kind != kind {
		return false
	}
	if _, marked := f.marks[f.Node]; !marked {
		f.marks[f.Node] = false
	}
	return true
}

func (f field) entries() (all []entry) {
	if f.open(yamlfile.Map) {
		for _, pair := range f.Pairs {
			all = append(all, entry{pair.Name(), field{pair.Value, strings.TrimPrefix(f.path+"."+pair.Name(), "."), pair.Key.Pos, f.c, f.marks}})
		}
	}
	return all
}

func (f field) items() (all []field) {
	if f.open(yamlfile.List) {
		for _, item := range f.Items {
			all = append(all, field{item, f.path + "[]", item.Pos, f.c, f.marks})
		}
	}
	return all
}

// text is a scalar as it is written. Anything else is "", and stays unread.
func (f field) text() string {
	if f.Null() || f.Kind != yamlfile.Scalar {
		return ""
	}
	f.marks[f.Node] = true
	return f.Text
}

func (f field) texts() (all []any) {
	for _, item := range f.items() {
		if text := item.text(); text != "" {
			all = append(all, text)
		}
	}
	return all
}

// is reports whether the field is that boolean. Anything but a boolean stays unread.
func (f field) is(wanted bool) bool {
	if f.Null() || f.Scalar != true && f.Scalar != false {
		return false
	}
	f.marks[f.Node] = true
	return f.Scalar == wanted
}

// number is 0 for anything but a whole number, which then stays unread.
func (f field) number() int {
	if f.Null() {
		return 0
	}
	n, err := strconv.Atoi(value.Text(f.Scalar))
	if err != nil {
		return 0
	}
	f.marks[f.Node] = true
	return n
}

// mapping takes a whole mapping as data. It is nil for an empty one, and for anything else.
func (f field) mapping() *value.Dict {
	if f.Null() || f.Kind != yamlfile.Map || len(f.Pairs) == 0 {
		return nil
	}
	f.marks[f.Node] = true
	return asData(f.Value()).(*value.Dict)
}

// asData makes text of what our reader took for templates, since RKE has none.
func asData(v any) any {
	switch v := v.(type) {
	case *value.Template:
		return v.Source
	case []any:
		for i, item := range v {
			v[i] = asData(item)
		}
	case *value.Dict:
		data := &value.Dict{}
		for key, item := range v.All() {
			data.Set(asData(key), asData(item))
		}
		return data
	}
	return v
}

// omit lists the field, unless it says nothing.
func (f field) omit(why string) {
	if !saysNothing(f.Node, f.path[strings.LastIndex(f.path, ".")+1:]) {
		f.c.omit(f.pos, f.path, why)
	}
	if f.Node != nil {
		f.marks[f.Node] = true
	}
}

// offByDefault are the keys for which "rke config" writes false or 0.
var offByDefault = strings.Fields(`ignore_docker_version enable_cri_dockerd uid gid pod_security_policy generate_serving_certificate mtu
	http_port https_port addon_job_timeout ignore_proxy_env_vars restore rotate_encryption_key`)

func saysNothing(node *yamlfile.Node, key string) bool {
	switch {
	case node.Null():
		return true
	case node.Kind == yamlfile.Scalar:
		return node.Text == "" || slices.Contains(offByDefault, key) && (node.Scalar == false || node.Scalar == 0)
	}
	return len(node.Items) == 0 && !slices.ContainsFunc(node.Pairs, func(pair yamlfile.Pair) bool { return !saysNothing(pair.Value, pair.Name()) })
}

// omitUnread lists all below f that nothing has read.
func (f field) omitUnread(why string) {
	switch whole, marked := f.marks[f.Node]; {
	case whole:
	case !marked:
		f.omit(why)
	default:
		for _, e := range f.entries() {
			e.omitUnread(why)
		}
		for _, item := range f.items() {
			item.omitUnread(why)
		}
	}
}
