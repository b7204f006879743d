package rollout

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

const (
	// cordonAnnotation names the run that cordoned a node. One patch sets both, and one removes both.
	cordonAnnotation = "runner/cordoned-by"
	notePrefix       = "format=1 run="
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

// edit judges the node as it is at the moment of the patch.
func (f found) edit(ctx context.Context, h runner.Writer, edit func(*corev1.Node)) error {
	// The host's lock keeps a second run from taking this one's cordon for a leftover. A dead host can be drained without.
	if f.overSSH {
		if err := h.Lock(ctx); err != nil && !errors.Is(err, runner.ErrUnreachable) {
			return err
		}
	}
	return runner.Until(ctx, patchPatience, "the Kubernetes API", func(ctx context.Context) error {
		node, err := f.client.CoreV1().Nodes().Get(ctx, f.name, metav1.GetOptions{})
		if err != nil {
			return retryOutage(err, "read node %s", f.name)
		}
		return retryOutage(f.client.PatchNode(ctx, node, edit), "change node %s", f.name)
	})
}

func (f found) cordon(ctx context.Context, h runner.Writer) error {
	return f.edit(ctx, h, func(node *corev1.Node) {
		if !node.Spec.Unschedulable {
			node.Spec.Unschedulable = true
			kubeapi.Annotate(node, cordonAnnotation, notePrefix+h.RunID())
		}
	})
}

func planUncordon(ctx context.Context, h runner.Reader, a nodeArgs) (runner.Plan, error) {
	f, err := a.find(ctx, h)
	if err != nil {
		return kubeapi.Defer(err)
	} else if f.node == nil {
		return f.missing(), nil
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
	return runner.Plan{Changes: []runner.Change{{Summary: summary, Apply: func(ctx context.Context, h runner.Writer) error {
		return f.edit(ctx, h, func(node *corev1.Node) {
			node.Spec.Unschedulable = node.Spec.Unschedulable && !ownCordon(node)
			delete(node.Annotations, cordonAnnotation)
		})
	}}}}, nil
}
