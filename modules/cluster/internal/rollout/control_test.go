package rollout_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"example.com/runner/playbooks"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

const rebootTurn = ": begin drain reboot uncordon end"

func (f *fleet) wantStop(outcome playtest.Outcome, texts ...string) {
	f.t.Helper()
	if outcome.WantFailed(texts...); outcome.ExitStatus != 3 {
		f.t.Fatalf("want exit status 3, got %d:\n%s", outcome.ExitStatus, outcome)
	}
}

func (f *fleet) must(_ runtime.Object, err error) {
	f.t.Helper()
	if err != nil {
		f.t.Error(err)
	}
}

func (f *fleet) wantNoRecord(job string) {
	f.t.Helper()
	if _, err := f.api.CoreV1().ConfigMaps("kube-system").Get(f.t.Context(), "runner-rollout-"+job, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		f.t.Errorf("a finished rollout has left its record: %v", err)
	}
}

func TestWithoutATerminalARunStopsAtAnApproval(t *testing.T) {
	f := newFleet(t, "k3s", 1, 3)
	f.Options.Command = []string{"runner", "play", "my upgrade.yaml"}
	f.Options.ExtraVars = []string{"rollout_approve=first"}
	text, _ := fs.ReadFile(playbooks.Files, "upgrade.yaml")
	f.Check(string(text)).WantOK("upgrade")
	f.wantStop(f.want("upgrade.yaml", "rollout_approve=first", snapshot, loneTurn),
		"there is no terminal: a1, a2, a3", "to continue: runner play 'my upgrade.yaml'")
	f.want("upgrade.yaml", "rollout_approve=first", "a1"+agentTurn, "a2"+agentTurn, "a3"+agentTurn, cilium).WantOK()
	f.wantNoRecord("install")

	f.Options.Limit = "agents"
	f.wantStop(f.want("reboot.yaml", "rollout_approve=each serial=2", "a1"+rebootTurn+" | a2"+rebootTurn), "no terminal: a3")
	f.wantStop(f.want("reboot.yaml", "rollout_approve=each rollout_restart=true", "a1"+rebootTurn), "a2, a3", "-e 'rollout_restart=false'")
	f.wantStop(f.want("reboot.yaml", "rollout_approve=each", "a2"+rebootTurn), "no terminal: a3")
	f.want("reboot.yaml", "rollout_approve=each", "a3"+rebootTurn).WantOK()
	f.wantNoRecord("reboot")
}

func TestTheOperatorIsAskedOnceForABatch(t *testing.T) {
	f := newFleet(t, "k3s", 1, 5, "s1")
	var questions []string
	answers := []string{" Yes", ""}
	f.Options.Ask = func(_ context.Context, question string, _ bool) (string, error) {
		questions = append(questions, question)
		return answers[len(questions)-1], nil
	}
	f.wantStop(f.want("site.yaml", "rollout_approve=each serial=2", "a1"+agentTurn+" | a2"+agentTurn, "a3"+agentTurn+" | a4"+agentTurn), "was not approved: a5")
	if got, want := strings.Join(questions, "\n"), "3 nodes left. Go on with a3, a4? [y/N]\n1 node left. Go on with a5? [y/N]"; got != want {
		t.Errorf("asked\n%s\nwant\n%s", got, want)
	}
}

func TestNoTurnStartsThatWouldOutlastTheWindow(t *testing.T) {
	f := newFleet(t, "k3s", 1, 3, "s1")
	f.want("upgrade.yaml", "rollout_window=tonight", "s1: FAILED").WantFailed("neither a duration nor a time of day")
	// Unquoted, YAML takes most times of day for numbers.
	f.Write("group_vars/all.yaml", "rollout_window: "+time.Now().Add(-time.Hour).Format("15:04"))
	f.wantStop(f.want("upgrade.yaml", ""), "the window closed at", "a1, a2, a3")
	f.wantStop(f.want("upgrade.yaml", "rollout_approve=each rollout_window=1h", "a1"+agentTurn))

	// The turns of earlier runs count too.
	f.must(f.api.CoreV1().ConfigMaps("kube-system").Update(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "runner-rollout-install"},
		Data: map[string]string{"rollout.json": `{"format": 1, "began": "` + time.Now().Format(time.RFC3339) + `", "left": ["a2", "a3"], "done": {"a1": {"seconds": 3700}}}`}}, metav1.UpdateOptions{}))
	f.wantStop(f.want("upgrade.yaml", "rollout_window=1h"), "a turn takes up to 1h1m40s", "a2, a3")
	f.want("upgrade.yaml", "rollout_window=2h", "a2"+agentTurn, "a3"+agentTurn, cilium).WantOK("agent 2 of 3: a2; the agents need about 2h3m20s more")
}

func TestABatchNeverMixesZones(t *testing.T) {
	f := newFleet(t, "k3s", 1, 5, "s1")
	for node, zone := range map[string]string{"a1": "east", "a2": "west", "a3": "east", "a5": "east"} {
		f.patch(node, `{"metadata": {"labels": {"zone": "`+zone+`"}}}`)
	}
	f.want("upgrade.yaml", "rollout_by=zoen", "s1: FAILED").WantFailed("no node has that label")
	f.want("upgrade.yaml", "rollout_by=zone serial=2", "a4"+agentTurn, "a1"+agentTurn+" | a3"+agentTurn, "a5"+agentTurn, "a2"+agentTurn, cilium).WantOK()
}

func TestAgentsThatAreDownAreLeftOnlyOnRequest(t *testing.T) {
	f := newFleet(t, "k3s", 1, 3, "s1")
	f.Options.Command = []string{"runner"}
	// Nothing listens on port 9.
	f.Write("host_vars/a1.yaml", "{ansible_connection: ssh, ansible_host: 127.0.0.1, ansible_port: 9, ansible_password: unused-in-tests}")
	f.must(f.api.CoreV1().Nodes().PatchStatus(t.Context(), "a3", []byte(`{"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}`)))
	for _, playbook := range []string{"site.yaml", "upgrade.yaml", "reboot.yaml", "patch.yaml"} {
		f.want(playbook, "").WantFailed("a1 reach : Reach the host unreachable", "set rollout_skip_down: true")
	}
	f.wantStop(f.want("upgrade.yaml", "rollout_skip_down=true", "a2"+agentTurn, cilium),
		"it is unreachable: a1", "its Node is not Ready: a3", "to continue: runner --limit a1,a3")

	// They are left in the rollout, so the same command repeats nothing.
	f.Options.Limit = "agents"
	f.wantStop(f.want("reboot.yaml", "rollout_skip_down=true", "a2"+rebootTurn))
	f.wantStop(f.want("reboot.yaml", "rollout_skip_down=true"), "this continues the rollout")
}

// addWorkload gives a node a ready pod of a workload, and returns what sets how many of its pods are available.
func (f *fleet) addWorkload(name, node string, available int32) func(int32) {
	labels, sets := map[string]string{"app": name}, f.api.AppsV1().StatefulSets("kube-system")
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels},
		Spec: corev1.PodSpec{NodeName: node, TerminationGracePeriodSeconds: new(int64), Containers: []corev1.Container{{Name: "main", Image: "none"}}}}
	f.must(sets.Create(f.t.Context(), &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: appsv1.StatefulSetSpec{Replicas: new(int32(3)), Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: template}}, metav1.CreateOptions{}))
	f.t.Cleanup(func() { f.must(nil, sets.Delete(context.Background(), name, metav1.DeleteOptions{})) })
	f.must(f.api.CoreV1().Pods("kube-system").Create(f.t.Context(), &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{Name: name,
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: name, UID: "1", Controller: new(true)}}}}, metav1.CreateOptions{}))
	set := func(pods int32) {
		f.must(sets.Patch(f.t.Context(), name, types.MergePatchType, fmt.Appendf(nil, `{"status": {"replicas": 3, "readyReplicas": %d, "availableReplicas": %[1]d}}`, pods),
			metav1.PatchOptions{}, "status"))
	}
	set(available)
	return set
}

func TestTheGateHoldsEveryRunUntilTheWorkloadsAreBack(t *testing.T) {
	const impatient = "rollout_gate_timeout=1"
	f := newFleet(t, "k3s", 1, 2, "s1")
	setShop, setElsewhere := f.addWorkload("shop", "a1", 2), f.addWorkload("elsewhere", "s1", 3)
	f.addWorkload("broken", "a1", 0)
	f.after = map[string]func(){"a1:upgrade": func() { setShop(1); setElsewhere(0) }}
	log := f.want("upgrade.yaml", impatient, "a1: begin drain upgrade uncordon FAILED").WantFailed("shop has 1 of the 2 available pods", "not attempted: a2").String()
	if strings.Contains(log, "StatefulSet kube-system/broken") || strings.Contains(log, "elsewhere") {
		t.Errorf("the gate waits for what the turn has not harmed:\n%s", log)
	}
	f.want("site.yaml", impatient, "a1: begin FAILED").WantFailed("shop has 1 of the 2")

	// It is asked again after the soak.
	setShop(2)
	f.Options.Events = func(e runner.Event) {
		if strings.HasPrefix(e.Message, "soak for") {
			setShop(0)
		}
	}
	f.want("upgrade.yaml", impatient+" rollout_soak=1", "a1: begin FAILED").WantFailed("shop has 0 of the 2")
	f.Options.Events = nil
	setShop(2)
	f.want("upgrade.yaml", impatient, "a1: begin end", "a2"+agentTurn, cilium).WantOK()
}

func TestPatchingTakesOnlyTheHostsWithWork(t *testing.T) {
	f := newFleet(t, "k3s", 1, 3)
	f.outdated = map[string]bool{"a1": false, "a3": true}
	f.want("patch.yaml", "", "a1: begin drain patch uncordon end", "a3: begin drain patch reboot uncordon end").WantOK()
	f.want("patch.yaml", "").WantUnchanged()
}

func TestAnAgentIsRolledBackOnce(t *testing.T) {
	f := newFleet(t, "k3s", 1, 2, "a2")
	f.want("upgrade.yaml", "", snapshot, loneTurn, "a1"+agentTurn, cilium).WantOK()
	f.want("rollback.yaml", "", "s1: FAILED").WantFailed("name the agents with --limit")
	f.Options.Limit = "a1,s1"
	f.want("rollback.yaml", "", "s1: FAILED").WantFailed("before-"+newVersion, "set version: "+oldVersion, "restore.yaml")
	f.Options.Limit = "a2"
	f.want("rollback.yaml", "", "a2: FAILED").WantFailed("no record of an upgrade", "rollback_version")
	f.want("rollback.yaml", "rollback_version=v1.34.1", "a2"+agentTurn).WantOK()
	f.Options.Limit = "a1"
	reports := func(version string) {
		f.must(f.api.CoreV1().Nodes().PatchStatus(t.Context(), "a1", []byte(`{"status": {"nodeInfo": {"kubeletVersion": "`+version+`"}}}`)))
	}
	reports("v1.34.5")
	f.want("rollback.yaml", "", "a1: FAILED").WantFailed("has been given v1.34.5 by other means")
	reports(newVersion)
	f.want("rollback.yaml", "version=v1.33.1", "a1: FAILED").WantFailed("use rollback_version")
	f.want("rollback.yaml", "", "a1"+agentTurn).WantOK()
	f.want("rollback.yaml", "").WantUnchanged()
	if f.versions["a1"] != oldVersion || f.versions["a2"] != "v1.34.1" {
		t.Errorf("the versions are %v", f.versions)
	}
}

// However a rollout is cut up by approvals and failures, each node has its work once.
func TestAnyInterruptedRolloutRebootsEachNodeOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 3))
	f := newFleet(t, "k3s", 2, 4)
	hosts := []string{"s1", "s2", "a1", "a2", "a3", "a4"}
	f.addHooks()
	for range 3 {
		reboots, history := map[string]int{}, ""
		f.after = map[string]func(){}
		for _, host := range hosts {
			f.after[host+":reboot"] = func() { reboots[host]++ }
		}
		for runs, ended := 0, false; !ended; runs++ {
			f.failing = hosts[random.IntN(len(hosts))] + ":" + []string{"before_drain", "reboot", "nothing"}[random.IntN(3)]
			log, outcome := f.run("reboot.yaml", fmt.Sprintf("serial=%d rollout_approve=%s", 1+random.IntN(3), []string{"never", "first", "each"}[random.IntN(3)]))
			if history, ended = history+log+"\n\n", outcome.ExitStatus == 0; runs > 40 || outcome.Err != nil {
				t.Fatalf("the rollout does not end: %v\n%s", outcome.Err, history)
			}
		}
		if slices.ContainsFunc(hosts, func(host string) bool { return reboots[host] != 1 }) {
			t.Fatalf("rebooted %v in\n%s", reboots, history)
		}
		f.wantNoRecord("reboot")
	}
}

func TestNoRunPassesOverANodeForAnotherRolloutsSake(t *testing.T) {
	const server = "s1: begin reboot server_wait end"
	f := newFleet(t, "k3s", 1, 2)
	f.Options.Tags = []string{"servers"}
	f.want("reboot.yaml", "", server).WantOK()
	f.want("reboot.yaml", "", server).WantOK()
	f.wantNoRecord("reboot")

	// Two playbooks in one run.
	upgrade, _ := fs.ReadFile(playbooks.Files, "upgrade.yaml")
	reboot, _ := fs.ReadFile(playbooks.Files, "reboot.yaml")
	f.Write("upgrade.yaml", string(upgrade))
	f.Write("reboot.yaml", string(reboot))
	f.Options.Tags, f.failing = nil, "a1:reboot"
	f.want("[import_playbook: upgrade.yaml, import_playbook: reboot.yaml]", "",
		snapshot, loneTurn, "a1"+agentTurn, "a2"+agentTurn, cilium, server, "a1: begin drain FAILED").WantFailed()
	f.failing = ""
	f.want("reboot.yaml", "", "a1: begin reboot uncordon end", "a2"+rebootTurn).WantOK()

	// One that was given up long ago.
	f.must(f.api.CoreV1().ConfigMaps("kube-system").Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "runner-rollout-reboot"},
		Data: map[string]string{"rollout.json": `{"format": 1, "began": "2020-01-01T00:00:00Z", "left": ["a2", "gone"], "done": {"s1": {}, "a1": {}}}`}}, metav1.CreateOptions{}))
	f.want("reboot.yaml", "", server, "a1"+rebootTurn, "a2"+rebootTurn).WantOK()
	f.wantNoRecord("reboot")
}

func TestAQuestionThatFailsApprovesNoHostOfTheBatch(t *testing.T) {
	f := newFleet(t, "k3s", 1, 2)
	f.Options.Ask = func(context.Context, string, bool) (string, error) { return "", io.EOF }
	f.want("upgrade.yaml", "rollout_approve=first serial=2", snapshot, loneTurn, "a1: FAILED | a2: FAILED").WantFailed("ask for approval")
}

func TestAPlaybookWithoutARecordIsContinuedByALimit(t *testing.T) {
	f := newFleet(t, "k3s", 1, 3)
	f.Options.Command = []string{"runner"}
	const own = "- {hosts: agents, serial: 1, gather_facts: false, tasks: [import_role: {name: turn, tasks_from: begin}, import_role: {name: turn, tasks_from: end}]}"
	f.wantStop(f.want(own, "rollout_approve=first", "a1: begin drain uncordon end"), "to continue: runner --limit a2,a3")
}

func TestTheControllerIsNotGivenAWindowThatItWouldIgnore(t *testing.T) {
	f := newFleet(t, "k3s", 1, 1)
	for _, vars := range []string{"rollout_window=2h", "rollout_approve=first", "rollout_soak=5m", "rollout_by=zone"} {
		f.want("upgrade.yaml", "upgrade_strategy=controller "+vars, "s1: FAILED").WantFailed("knows none of")
	}
}
