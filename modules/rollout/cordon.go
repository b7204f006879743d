package rollout

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/runner/modules/internal/kubeapi"
	"example.com/runner/runner"
)

const (
	// cordonAnnotation holds the id of the run that cordoned a node. One patch sets both, and one removes both.
	cordonAnnotation = "runner/cordoned-by"
	patchPatience    = 2 * time.Minute
)

// ownCordon is false also when somebody lifted our cordon and set one of their own: that leaves
// our annotation, but makes the field theirs.
func ownCordon(node *corev1.Node) bool {
	return node.Spec.Unschedulable && node.Annotations[cordonAnnotation] != "" &&
		!slices.ContainsFunc(node.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Manager != kubeapi.FieldManager && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:unschedulable"`))
		})
}

// cordonEdit is a node's annotation and its field afterwards. A nil run removes the annotation.
type cordonEdit struct {
	run           *string
	unschedulable bool
}

// editCordon judges the node as it is at the moment of the patch. decide returns nil for no edit.
func (f found) editCordon(ctx context.Context, decide func(*corev1.Node) *cordonEdit) error {
	nodes := f.client.CoreV1().Nodes()
	return runner.Until(ctx, patchPatience, "the Kubernetes API", func(ctx context.Context) error {
		node, err := nodes.Get(ctx, f.name, metav1.GetOptions{})
		if err != nil {
			return outlast(err, "read node %s", f.name)
		}
		edit := decide(node)
		if edit == nil {
			return nil
		}
		patch, err := json.Marshal(map[string]any{"spec": map[string]any{"unschedulable": edit.unschedulable},
			"metadata": map[string]any{"resourceVersion": node.ResourceVersion, "annotations": map[string]any{cordonAnnotation: edit.run}}})
		if err == nil {
			_, err = nodes.Patch(ctx, f.name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: kubeapi.FieldManager})
		}
		return outlast(err, "change the cordon of node %s", f.name)
	})
}

func (f found) cordon(ctx context.Context, runID string) error {
	return f.editCordon(ctx, func(node *corev1.Node) *cordonEdit {
		if node.Spec.Unschedulable {
			return nil
		}
		return &cordonEdit{&runID, true}
	})
}

func planUncordon(ctx context.Context, h runner.Reader, a nodeArgs) (runner.Plan, error) {
	f, err := a.find(ctx, h)
	if err != nil || f.node == nil {
		return kubeapi.Defer(err)
	}
	ours := ownCordon(f.node)
	if f.node.Spec.Unschedulable && !ours {
		h.Warn("node %s stays cordoned, as somebody else cordoned it", f.name)
	}
	if f.node.Annotations[cordonAnnotation] == "" {
		return runner.Plan{}, nil
	}
	summary := "uncordon node " + f.name
	if !ours {
		summary = "remove the note of an earlier cordon from node " + f.name
	}
	return runner.Plan{Changes: []runner.Change{{Summary: summary, Apply: func(ctx context.Context, _ runner.Writer) error {
		return f.editCordon(ctx, func(node *corev1.Node) *cordonEdit {
			return &cordonEdit{unschedulable: node.Spec.Unschedulable && !ownCordon(node)}
		})
	}}}}, nil
}
