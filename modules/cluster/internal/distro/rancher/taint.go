package rancher

import (
	"fmt"
	"regexp"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/runner"
)

// taint is key=value:Effect, as a kubelet takes it.
type taint string

var taintShape = regexp.MustCompile(`^[^=:\s]+(=[^=:\s]*)?:(NoSchedule|PreferNoSchedule|NoExecute)$`)

// DecodeArg also takes a mapping with key, value and effect.
func (t *taint) DecodeArg(v any) error {
	text := value.Text(v)
	if fields, isMapping := v.(*runner.Dict); isMapping {
		field := func(name string) string {
			if item, _ := fields.Get(name); item != nil {
				return strings.Join(flagValues(item), " ")
			}
			return ""
		}
		text = strings.TrimSuffix(field("key")+"="+field("value"), "=") + ":" + field("effect")
	}
	if !taintShape.MatchString(text) {
		return runner.Hint(fmt.Errorf("%q is not a taint", text), "write it like dedicated=db:NoSchedule")
	}
	*t = taint(text)
	return nil
}
