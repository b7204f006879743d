package nodes

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/nodemeta"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

type labelsArgs struct {
	nodeArgs
	Labels *nodemeta.Labels `yaml:"labels" doc:"A mapping, or a list of key=value. Default: each host's variable node_labels."`
}

func planLabels(ctx context.Context, h runner.Reader, a labelsArgs) (runner.Plan, error) {
	return planSetting(ctx, h, a.nodeArgs, "labels", a.Labels, editLabels)
}

func editLabels(s nodemeta.Labels, node *corev1.Node, managed []string) nodeEdit {
	edit := nodeEdit{managed: slices.Sorted(maps.Keys(s))}
	for _, key := range lists.Union(managed, edit.managed) {
		if text, has := node.Labels[key]; has {
			edit.before = append(edit.before, key+"="+text)
			delete(node.Labels, key)
		}
		if text, wanted := s[key]; wanted {
			edit.after = append(edit.after, key+"="+text)
			metav1.SetMetaDataLabel(&node.ObjectMeta, key, text)
		}
	}
	return edit
}
