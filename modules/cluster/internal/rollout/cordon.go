package rollout

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

const (
	// cordonAnnotation names the run that cordoned a node. One patch sets both, and one removes both.
	cordonAnnotation = "runner/cordoned-by"
	cordonNotePrefix = "format=1 run="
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

// cordonEdit is a node's annotation and its field afterwards. A nil note removes the annotation.
type cordonEdit struct {
	note          *string
	unschedulable bool
}

// patch fails if the node has changed since it was read.
func (e cordonEdit) patch(node *corev1.Node) ([]byte, error) {
	var patch struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion"`
			Annotations     map[string]*string `json:"annotations"`
		} `json:"metadata"`
		Spec struct {
			Unschedulable bool `json:"unschedulable"`
		} `json:"spec"`
	}
	patch.Metadata.ResourceVersion, patch.Metadata.Annotations = node.ResourceVersion, map[string]*string{cordonAnnotation: e.note}
	patch.Spec.Unschedulable = e.unschedulable
	return json.Marshal(patch)
}

// editCordon judges the node as it is at the moment of the patch. decide returns nil for no edit.
func (f found) editCordon(ctx context.Context, h runner.Writer, decide func(*corev1.Node) *cordonEdit) error {
	// The host's lock keeps a second run from taking this one's cordon for a leftover. A dead host can be drained without.
	if f.overSSH {
		if err := h.Lock(ctx); err != nil && !errors.Is(err, runner.ErrUnreachable) {
			return err
		}
	}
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
		patch, err := edit.patch(node)
		if err == nil {
			_, err = nodes.Patch(ctx, f.name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: kubeapi.FieldManager})
		}
		return outlast(err, "change the cordon of node %s", f.name)
	})
}

func (f found) cordon(ctx context.Context, h runner.Writer) error {
	note := cordonNotePrefix + h.RunID()
	return f.editCordon(ctx, h, func(node *corev1.Node) *cordonEdit {
		if node.Spec.Unschedulable {
			return nil
		}
		return &cordonEdit{&note, true}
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
		return f.editCordon(ctx, h, func(node *corev1.Node) *cordonEdit {
			return &cordonEdit{unschedulable: node.Spec.Unschedulable && !ownCordon(node)}
		})
	}}}}, nil
}
