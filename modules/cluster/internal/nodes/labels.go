package nodes

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/nodemeta"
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

func (s *labelSet) DecodeArg(v any) error { return (*nodemeta.Labels)(s).DecodeArg(v) }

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
