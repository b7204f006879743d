package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
	"example.com/runner/runner"
)

type taintsArgs struct {
	nodeArgs
	Taints *taintSet `yaml:"taints" doc:"A list of key=value:Effect or key:Effect, or of mappings with key, value and effect. Default: each host's variable node_taints."`
}

func planTaints(ctx context.Context, h runner.Reader, a taintsArgs) (runner.Plan, error) {
	return planSetting(ctx, h, a.nodeArgs, "taints", a.Taints)
}

type taintSet []corev1.Taint

func (s *taintSet) DecodeArg(v any) error {
	*s = nil
	for _, item := range asList(v) {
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
		if s.has(taint) {
			return fmt.Errorf("taint %s is given twice", taintID(taint))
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

// taintID is what makes a taint the same one to Kubernetes.
func taintID(t corev1.Taint) string { return t.Key + ":" + string(t.Effect) }

func (s taintSet) has(taint corev1.Taint) bool {
	return slices.ContainsFunc(s, func(t corev1.Taint) bool { return taintID(t) == taintID(taint) })
}

func (s taintSet) edit(node *corev1.Node, managed []string) nodeEdit {
	var edit nodeEdit
	var taints taintSet
	for _, taint := range node.Spec.Taints {
		ours := s.has(taint) || slices.Contains(managed, taintID(taint))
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
		if !taints.has(taint) {
			taints = append(taints, taint)
		}
	}
	slices.Sort(edit.before)
	slices.Sort(edit.after)
	slices.Sort(edit.managed)
	edit.spec = map[string]any{"taints": taints}
	return edit
}
