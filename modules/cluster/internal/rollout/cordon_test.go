package rollout

import (
	"context"
	"math/rand/v2"
	"regexp"
	"testing"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

const (
	cordonPatch   = `{"spec": {"unschedulable": true}}`
	uncordonPatch = `{"spec": {"unschedulable": null}}`
)

func TestOurCordonIsNotedAndUndone(t *testing.T) {
	f := newFixture(t)
	f.AddNode(t, "local")
	f.Converge(f.task("node_drain", ""))
	if note := f.node("local").Annotations[cordonAnnotation]; !regexp.MustCompile(`^format=1 run=\w+$`).MatchString(note) {
		t.Errorf("the note is %q", note)
	}
	f.Converge(f.task("node_uncordon", ""))
	if node := f.node("local"); node.Spec.Unschedulable || len(node.Annotations) > 0 {
		t.Errorf("the node keeps %v, %v", node.Spec, node.Annotations)
	}
	f.patchNode("local", cordonPatch)
	f.Run(f.task("node_uncordon", "")).WantUnchanged("stays cordoned, as somebody else cordoned it")
}

// Each step is a run of its own, as after a kill. A cordon belongs to whoever set it on an open node.
func TestInAnyHistoryOnlyOurOwnCordonIsUndone(t *testing.T) {
	f, random := newFixture(t), rand.New(rand.NewPCG(4, 2))
	// As with a kubelet, a field has an owner throughout. Once none has, the server stops tracking them.
	f.AddNode(t, "local", runs("v1.34.3"))
	var history []string
	owner := ""
	for range 100 {
		step := oneOf(random, "node_drain", "node_uncordon", cordonPatch, uncordonPatch)
		if history = append(history, step); step == cordonPatch || step == uncordonPatch {
			f.patchNode("local", step)
		} else {
			f.Run(f.task(step, "")).WantOK()
		}
		switch {
		case owner == "" && (step == "node_drain" || step == cordonPatch):
			owner = step
		case step == uncordonPatch, step == "node_uncordon" && owner == "node_drain":
			owner = ""
		}
		info := f.Run(f.task("node_info", "")).WantUnchanged()
		if info.Value("cordoned") != (owner != "") || info.Value("own_cordon") != (owner == "node_drain") {
			t.Fatalf("want the cordon of %q, got %v after %q", owner, info.Value(), history)
		}
	}
}

func TestACordonSetAfterPlanningStaysTheOperators(t *testing.T) {
	f := newFixture(t)
	f.AddNode(t, "local")
	racing := runner.NewModule("racing", "", func(ctx context.Context, h runner.Reader, a drainArgs) (runner.Plan, error) {
		defer f.patchNode("local", cordonPatch)
		return planDrain(ctx, h, a)
	})
	playtest.Local(t, cluster.WithSpec(racing)...).Run(f.task("racing", "")).WantChanged()
	f.Run(f.task("node_uncordon", "")).WantUnchanged("stays cordoned")
}

func TestNodeInfoKnowsALoneControlPlane(t *testing.T) {
	f := newFixture(t)
	if got := f.Run(f.task("node_info", "")).WantUnchanged().Value("registered"); got != false {
		t.Errorf("an absent node: registered is %v", got)
	}
	f.AddNode(t, "local", asServer)
	f.AddNode(t, "worker")
	lone := func(name string) bool {
		return f.Run(f.task("node_info", "node_name: "+name)).Value("lone_control_plane") == true
	}
	if !lone("local") || lone("worker") {
		t.Error("want only the server to be a lone control plane")
	}
	if f.AddNode(t, "second", asServer); lone("local") {
		t.Error("one of two servers counts as alone")
	}
}
