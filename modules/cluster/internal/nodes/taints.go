package nodes

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/nodemeta"
	"example.com/runner/runner"
)

type taintsArgs struct {
	nodeArgs
	Taints *nodemeta.Taints `yaml:"taints" doc:"A list of key=value:Effect or key:Effect, or of mappings with key, value and effect. Default: each host's variable node_taints."`
}

func planTaints(ctx context.Context, h runner.Reader, a taintsArgs) (runner.Plan, error) {
	return planSetting(ctx, h, a.nodeArgs, "taints", a.Taints, editTaints)
}

// taintID is what makes a taint the same one to Kubernetes.
func taintID(t corev1.Taint) string { return t.Key + ":" + string(t.Effect) }

func hasTaint(s []corev1.Taint, taint corev1.Taint) bool {
	return slices.ContainsFunc(s, func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
}

func editTaints(s nodemeta.Taints, node *corev1.Node, managed []string) nodeEdit {
	var edit nodeEdit
	var taints []corev1.Taint
	for _, taint := range node.Spec.Taints {
		ours := hasTaint(s, taint) || slices.Contains(managed, taintID(taint))
		if ours {
			edit.before = append(edit.before, taint.ToString())
		}
		// One that stays keeps its time, from which tolerations count.
		if !ours || slices.ContainsFunc(s, func(t corev1.Taint) bool { return t.ToString() == taint.ToString() }) {
			taints = append(taints, taint)
		}
	}
	for _, taint := range s {
		edit.after, edit.managed = append(edit.after, taint.ToString()), append(edit.managed, taintID(taint))
		if !hasTaint(taints, taint) {
			taints = append(taints, taint)
		}
	}
	slices.Sort(edit.before)
	slices.Sort(edit.after)
	slices.Sort(edit.managed)
	node.Spec.Taints = taints
	return edit
}
