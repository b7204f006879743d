package rollout

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"example.com/runner/modules/cluster/internal/kubeapi"
)

const (
	olderK3s = "v1.33.4+k3s1"
	newerK3s = "v1.34.3+k3s1"
)

// looseCRD stands in for upstream's where that is not at hand. It validates nothing.
const looseCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: plans.upgrade.cattle.io},
  spec: {group: upgrade.cattle.io, scope: Namespaced, names: {kind: Plan, plural: plans}, versions: [{name: v1, served: true, storage: true,
    subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

func (f fixture) addCRD() {
	f.t.Helper()
	text, crd := []byte(looseCRD), &kubeapi.Object{}
	var err error
	if data := os.Getenv("RUNNER_UPSTREAM_DATA"); data != "" {
		text, err = os.ReadFile(filepath.Join(data, "system-upgrade-controller", "v0.20.1", "upgrade.cattle.io_plans.yaml"))
	}
	f.must(errors.Join(err, yaml.Unmarshal(text, crd)))
	_, err = f.Dynamic.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}).
		Create(f.t.Context(), crd, metav1.CreateOptions{})
	f.must(err)
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if _, err = f.Dynamic.Resource(planResource).List(f.t.Context(), metav1.ListOptions{}); err == nil || time.Now().After(deadline) {
			f.must(err)
			return
		}
	}
}

// addController adds only its Deployment. The tests write what it would.
func (f fixture) addController() {
	f.t.Helper()
	labels := map[string]string{"upgrade.cattle.io/controller": "system-upgrade-controller"}
	_, err := f.AppsV1().Deployments(namespace).Create(f.t.Context(), &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "controller"}, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "none"}}}}}}, metav1.CreateOptions{})
	f.must(err)
}

func (f fixture) handOver(version, arguments string) string {
	return f.task("upgrade_plan", "distribution: k3s, namespace: "+namespace+", version: "+version+", "+arguments)
}

func (f fixture) setPlanStatus(name, fields string) {
	patch := `{"status": {"latestVersion": "v1.34.3-k3s1", "latestHash": "hash", ` + fields + `}}`
	if _, err := f.Dynamic.Resource(planResource).Namespace(namespace).Patch(f.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status"); err != nil {
		f.t.Error(err)
	}
}

func (f fixture) planSpecs() string {
	f.t.Helper()
	plans, err := f.Dynamic.Resource(planResource).List(f.t.Context(), metav1.ListOptions{})
	f.must(err)
	var all []string
	for _, plan := range plans.Items {
		text, err := yaml.Marshal(plan.Object["spec"])
		f.must(err)
		all = append(all, plan.GetName()+": "+strings.Join(strings.Fields(string(text)), " "))
	}
	return strings.Join(all, "\n")
}

func TestAHandoverIsRefusedBeforeAnyPlanIsWritten(t *testing.T) {
	f := newFixture(t)
	f.AddNode(t, "server", runs(olderK3s), asServer)
	audit := f.Audit(t)
	f.Run(f.handOver(olderK3s, "")).WantUnchanged()
	f.Run(f.handOver(newerK3s, "")).WantFailed("has no system-upgrade-controller")
	f.addController()
	f.Run(f.handOver(newerK3s, "")).WantFailed("the cluster does not know that kind")
	f.addCRD()
	for _, c := range [][3]string{
		{"v1.35.1+k3s1", "", "1. Kubernetes 1.34.x; 2. Kubernetes 1.35.1+k3s1"},
		{"v1.33.3+k3s1", "", "is a downgrade"},
		{"stable", "", "is a channel"},
		{"v1.34.3+rke2r1", "", "neither a release of k3s"},
		{newerK3s, "concurrency: 0", "concurrency must be at least 1"},
		{newerK3s, "drain_timeout: 0", "drain_timeout must be more than zero"},
		{newerK3s, "pod_selector: 'a>1'", "a Plan takes only"},
	} {
		f.Run(f.handOver(c[0], c[1])).WantFailed(c[2])
	}
	f.Check(f.handOver(newerK3s, "")).WantChanged("write Plan runner-servers for "+newerK3s, "+  version: "+newerK3s)
	audit.WantNoWrites(t)
}

func TestAHandoverIsWrittenFollowedAndRemoved(t *testing.T) {
	f := newFixture(t)
	f.addController()
	f.addCRD()
	f.AddNode(t, "server", runs(olderK3s), asServer)
	f.AddNode(t, "agent", runs(olderK3s), func(node *corev1.Node) { node.Spec.Unschedulable = true })
	f.AddNode(t, "ahead", runs(newerK3s))
	const settings = "concurrency: 5, grace_period: 0, pod_selector: 'app notin (db)', "

	written := f.Converge(f.handOver(newerK3s, settings+"wait: 0")).WantChanged("node agent is cordoned, and the controller will uncordon it")
	if written.Value("unfinished") != true {
		t.Errorf("want an unfinished upgrade, got %v", written.Value())
	}
	const rest = "serviceAccountName: system-upgrade tolerations: - operator: Exists upgrade: image: rancher/k3s-upgrade version: " + newerK3s
	want := "runner-agents: concurrency: 5 drain: deleteEmptydirData: false force: false gracePeriod: 0 ignoreDaemonSets: true " +
		"podSelector: matchExpressions: - key: app operator: NotIn values: - db timeout: 10m0s " +
		"nodeSelector: matchExpressions: - key: " + kubeapi.ControlPlaneLabel + " operator: DoesNotExist - key: kubernetes.io/hostname operator: NotIn values: - ahead " +
		"prepare: args: - prepare - runner-servers image: rancher/k3s-upgrade " + rest + "\n" +
		"runner-servers: concurrency: 1 nodeSelector: matchExpressions: - key: " + kubeapi.ControlPlaneLabel + " operator: Exists " + rest
	if got := f.planSpecs(); got != want {
		t.Errorf("the Plans are\n%s\nwant\n%s", got, want)
	}

	upgrade := func(name string) {
		f.patchNode(name, `{"status": {"nodeInfo": {"kubeletVersion": "`+newerK3s+`"}}}`, "status")
	}
	finish := func(name, plan string) {
		f.patchNode(name, `{"metadata": {"labels": {"plan.upgrade.cattle.io/`+plan+`": "hash"}}}`)
		f.setPlanStatus(plan, `"applying": null, "conditions": null`)
	}
	following := f.handOver(newerK3s, settings+"wait: 3m")
	f.runWith(following,
		reaction{"Plan runner-servers has not been taken up", func() { f.setPlanStatus(serverPlan, `"applying": ["server"]`) }},
		reaction{"Plan runner-servers is upgrading server", func() { upgrade("server") }},
		reaction{"server has a Job to finish", func() {
			finish("server", serverPlan)
			f.setPlanStatus(agentPlan, `"conditions": [{"type": "Complete", "status": "False", "reason": "JobFailed", "message": "on Node agent: DeadlineExceeded"}]`)
		}}).WantFailed("a Job of Plan runner-agents failed: on Node agent: DeadlineExceeded")

	// Every node reports the version, but removing the Plans now would leave one cordoned.
	f.setPlanStatus(agentPlan, `"applying": ["agent"], "conditions": null`)
	upgrade("agent")
	f.Run(f.handOver(newerK3s, settings+"wait: 0")).WantUnchanged()
	f.runWith(following, reaction{"agent has a Job to finish", func() { finish("agent", agentPlan) }}).WantChanged("remove the finished Plans")
	if left := f.planSpecs(); left != "" {
		t.Errorf("these are left: %s", left)
	}
	f.Run(following).WantUnchanged()
}
