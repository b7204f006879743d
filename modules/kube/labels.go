package kube

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/runner/internal/value"
	"example.com/runner/runner"
)

type labelsArgs struct {
	nodeArgs
	Labels *labelSet `yaml:"labels" doc:"A mapping, or a list of key=value. Default: each host's variable node_labels."`
}

func planLabels(ctx context.Context, h runner.Reader, a labelsArgs) (runner.Plan, error) {
	return planSetting(ctx, h, a.nodeArgs, "labels", a.Labels)
}

type labelSet map[string]string

func (s *labelSet) DecodeArg(v any) error {
	*s = labelSet{}
	if mapping, ok := v.(*runner.Dict); ok {
		for key, item := range mapping.All() {
			text, err := settingText(item)
			if err != nil {
				return fmt.Errorf("label %s: %w", value.Text(key), err)
			}
			(*s)[value.Text(key)] = text
		}
	} else {
		for _, item := range asList(v) {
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

func (s labelSet) edit(node *corev1.Node, managed []string) nodeEdit {
	edit := nodeEdit{managed: slices.Sorted(maps.Keys(s)), labels: map[string]any{}}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(managed, edit.managed)))) {
		if text, has := node.Labels[key]; has {
			edit.before, edit.labels[key] = append(edit.before, key+"="+text), nil
		}
		if text, wanted := s[key]; wanted {
			edit.after, edit.labels[key] = append(edit.after, key+"="+text), text
		}
	}
	return edit
}

func asList(v any) []any {
	if list, ok := v.([]any); ok {
		return list
	}
	return []any{v}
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
