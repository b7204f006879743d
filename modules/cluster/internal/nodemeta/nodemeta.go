// Package nodemeta reads the labels and taints that users give to nodes.
package nodemeta

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// Labels is a module argument.
type Labels map[string]string

// DecodeArg takes a mapping, or a list of key=value.
func (s *Labels) DecodeArg(v any) error {
	*s = Labels{}
	if mapping, ok := v.(*runner.Dict); ok {
		for key, item := range mapping.All() {
			text, err := settingText(item)
			if err != nil {
				return fmt.Errorf("label %s: %w", value.Text(key), err)
			}
			(*s)[value.Text(key)] = text
		}
	} else {
		for _, item := range lists.OneOrMore(v) {
			pair, ok := item.(string)
			if !ok {
				return fmt.Errorf("label %s is not key=value", value.Repr(item))
			}
			key, text, _ := strings.Cut(pair, "=")
			(*s)[key] = text
		}
	}
	for _, key := range slices.Sorted(maps.Keys(*s)) {
		if err := checkPair("label", key, (*s)[key]); err != nil {
			return err
		}
	}
	return nil
}

// Taints is a module argument.
type Taints []corev1.Taint

// DecodeArg takes a list of key=value:Effect or key:Effect, or of mappings with key, value and effect.
func (s *Taints) DecodeArg(v any) error {
	*s = nil
	for _, item := range lists.OneOrMore(v) {
		taint, err := readTaint(item)
		if err != nil {
			return err
		}
		if err := checkPair("taint", taint.Key, taint.Value); err != nil {
			return err
		}
		effects := []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}
		if !slices.Contains(effects, string(taint.Effect)) {
			return diag.Suggest(fmt.Errorf("taint %s has the unknown effect %q", taint.Key, taint.Effect), string(taint.Effect), effects)
		}
		if slices.ContainsFunc(*s, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
			return fmt.Errorf("taint %s:%s is given twice", taint.Key, taint.Effect)
		}
		*s = append(*s, taint)
	}
	return nil
}

func readTaint(item any) (corev1.Taint, error) {
	parts := map[string]string{}
	switch item := item.(type) {
	case string:
		pair, effect, _ := strings.Cut(item, ":")
		parts["effect"] = effect
		parts["key"], parts["value"], _ = strings.Cut(pair, "=")
	case *runner.Dict:
		for key, part := range item.All() {
			name, known := value.Text(key), []string{"key", "value", "effect"}
			if !slices.Contains(known, name) {
				return corev1.Taint{}, diag.Suggest(fmt.Errorf("a taint has no %q", name), name, known)
			}
			var err error
			if parts[name], err = settingText(part); err != nil {
				return corev1.Taint{}, fmt.Errorf("a taint's %s: %w", name, err)
			}
		}
	default:
		return corev1.Taint{}, fmt.Errorf("taint %s is not key=value:Effect", value.Repr(item))
	}
	return corev1.Taint{Key: parts["key"], Value: parts["value"], Effect: corev1.TaintEffect(parts["effect"])}, nil
}

// settingText spells a YAML scalar as Kubernetes users expect it.
func settingText(v any) (string, error) {
	switch v := v.(type) {
	case nil:
		return "", nil
	case string, int, bool:
		return fmt.Sprint(v), nil
	case float64:
		return "", fmt.Errorf("quote the value, which YAML has read as the number %v", v)
	}
	return "", fmt.Errorf("the value is a %s, not text", value.TypeName(v))
}

func checkPair(noun, key, text string) error {
	if len(validation.IsQualifiedName(key)) > 0 {
		return fmt.Errorf("%q cannot be a %s's key, which is up to 63 letters, digits, '-', '_' and '.', after an optional DOMAIN/", key, noun)
	}
	if len(validation.IsValidLabelValue(text)) > 0 {
		return fmt.Errorf("%q cannot be the value of %s %s, which is up to 63 letters, digits, '-', '_' and '.'", text, noun, key)
	}
	return nil
}
