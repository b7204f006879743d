package status

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/internal/testing/apiserver"
	"example.com/runner/internal/testing/lab"
	hostmodules "example.com/runner/modules/host"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

func TestMain(m *testing.M) { lab.Main(apiserver.Main(m)) }

func TestRecord(t *testing.T) {
	api, p := apiserver.Get(t), playtest.Local(t, append(Modules(), hostmodules.Modules()...)...)
	api.AddNode(t, "n1")
	p.Options.BecomePassword = "hunter2-secret"
	const changing = "- {name: use hunter2-secret, command: 'true'}"
	play := func(kubeconfig, tasks string) string {
		return playtest.Tasks(strings.Repeat("- run_record: {kubeconfig: "+kubeconfig+"}\n", 2) + tasks)
	}
	maps := api.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	stored := func() (text string, r record) {
		t.Helper()
		found, err := maps.Get(t.Context(), "runner-runs", metav1.GetOptions{})
		if err == nil {
			err = json.Unmarshal([]byte(found.Data["runs.json"]), &r)
		}
		if err != nil {
			t.Fatal(err)
		}
		return found.Data["runs.json"], r
	}
	overwrite := func(text string) {
		t.Helper()
		if _, err := maps.Update(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: recordName}, Data: map[string]string{recordKey: text}}, metav1.UpdateOptions{}); err != nil {
			t.Fatal(err)
		}
	}

	t.Log("check mode and an unchanged run send nothing")
	audit := api.Audit(t)
	p.Check(play(api.Kubeconfig, changing)).WantOK()
	p.Run(play(api.Kubeconfig, "- debug: {msg: hello}")).WantUnchanged()
	if requests := audit.Requests(t); len(requests) > 0 {
		t.Errorf("got %q", requests)
	}

	t.Log("each run that changes something is there once, the newest first")
	if changed := p.Run(play(api.Kubeconfig, changing)).WantChanged().Changed(); changed != 1 {
		t.Errorf("%d tasks changed", changed)
	}
	p.Run(play(api.Kubeconfig, changing+"\n- fail:")).WantFailed()
	text, r := stored()
	if r.Format != 1 || len(r.Runs) != 2 || strings.Contains(text, "hunter2") {
		t.Fatalf("got %s", text)
	}
	for i, outcome := range []string{"failed [local]", "finished []"} {
		run := r.Runs[i]
		if got, want := fmt.Sprint(run.Outcome, " ", run.Failed, run.Playbooks, run.Changes, run.Kubernetes), outcome+" [site.yaml] [{use ******** 1 [local]}] map[v1.34.3:1]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	t.Log("a record that cannot be written is a warning")
	p.Run(play(api.Denied(t, "update", "configmaps"), changing)).WantChanged("this run is not recorded", "denied (403)")
	p.Run(play("no-such-file", changing)).WantChanged("this run is not recorded")

	t.Log("a later format is kept, and a damaged record is replaced")
	const later = `{"format": 2, "more": true}`
	overwrite(later)
	p.Run(play(api.Kubeconfig, changing)).WantChanged("holds no record of format 1")
	if text, _ := stored(); text != later {
		t.Errorf("got %s", text)
	}
	overwrite("{")
	p.Run(play(api.Kubeconfig, changing)).WantChanged()
	if text, r := stored(); len(r.Runs) != 1 {
		t.Errorf("got %s", text)
	}
}

func TestTheRecordStaysSmallAndKeepsARarePlaybook(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	ending := runner.Ending{Limit: strings.Repeat("x", 1<<20)}
	for range 500 {
		ending.Changed = append(ending.Changed, runner.ChangedTask{Name: strings.Repeat("<", 1000), Hosts: slices.Repeat([]string{strings.Repeat("h", 63)}, 100)})
	}
	huge := describeRun(ending)
	for playbooks := 1; playbooks < 30; playbooks++ {
		runs := []run{{Playbooks: []string{"upgrade.yaml"}}}
		for i := range 100 {
			huge.ID, huge.Playbooks = fmt.Sprint(i), []string{fmt.Sprint(random.IntN(playbooks))}
			if runs = keep(append([]run{huge}, runs...)); runs[0].ID != huge.ID {
				t.Fatal("the newest run was dropped")
			}
		}
		text, err := json.MarshalIndent(runs, "", " ")
		if rare := runs[len(runs)-1].Playbooks[0] == "upgrade.yaml"; err != nil || len(text) >= 1<<20 || playbooks < 4 && !rare {
			t.Fatalf("%d playbooks: %d bytes, the upgrade kept: %t, %v", playbooks, len(text), rare, err)
		}
	}
}

func TestSavingTheKubeconfigChangesNoCluster(t *testing.T) {
	r := describeRun(runner.Ending{CutShort: true, Changed: []runner.ChangedTask{{Module: "kubeconfig"}}})
	if r.TasksChanged != 0 || r.Outcome != "interrupted" {
		t.Errorf("got %+v", r)
	}
}
