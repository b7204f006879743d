package rollout

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/lists"
)

// describedNodes reads "NAME=VERSION" words. A name with s is a server's, and one with x is exempt.
func describedNodes(text string) (nodes []*corev1.Node) {
	for word := range strings.FieldsSeq(text) {
		name, running, _ := strings.Cut(word, "=")
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if runs(running)(node); strings.Contains(name, "s") {
			asServer(node)
		}
		if strings.Contains(name, "x") {
			node.Labels[planLabel(node)] = "disabled"
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func TestSkewChecksBeforeAHandover(t *testing.T) {
	target := version(t, "v1.34.3+k3s2")
	for described, want := range map[string]string{
		"s=v1.33.4+k3s1 a=v1.33.4+k3s1":  "[s a] from v1.33.4+k3s1",
		"s=v1.34.3+k3s2 a=v1.34.3+k3s1":  "[a] from v1.34.3+k3s1",
		"s=v1.34.3+k3s2 a=v1.34.3+k3s2":  "[] from v1.34.3+k3s2",
		"s=v1.33.4+k3s1 a=v1.31.1+k3s1":  "[s a] from v1.31.1+k3s1",
		"s=v1.33.4+k3s1 ax=v1.31.1+k3s1": "[s] from v1.33.4+k3s1",
		"s=v1.33.4+k3s1 ax=":             "[s] from v1.33.4+k3s1",
		"s=v1.34.3+k3s10":                "node s: v1.34.3+k3s10 to v1.34.3+k3s2 is a downgrade",
		"s=v1.33.4+rke2r1":               `node s runs "v1.33.4+rke2r1"`,
		"s=v1.33.4+k3s1 a=":              `node a runs ""`,
		"sx=v1.33.4+k3s1 a=v1.33.4+k3s1": "node a: an agent at v1.34.3+k3s2 would be newer than the control plane",
		"s=v1.33.4+k3s1 sx=v1.32.1+k3s1": "more than one minor version from another",
		"s=v1.33.4+k3s1 ax=v1.30.1+k3s1": "node ax: an agent at v1.30.1+k3s1 would be more than three minor versions behind",
	} {
		nodes := describedNodes(described)
		behind, longest, err := findBehind(nodes, target)
		if err == nil {
			err = checkSkew(nodes, target)
		}
		got := fmt.Sprint(lists.Map(behind, (*corev1.Node).GetName), " from ", longest.from)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", described, got, want)
		}
	}
}

func TestPlansSelectJustTheNodesThatAreBehindAndKeepThem(t *testing.T) {
	const older, newer = "v1.33.4+k3s1", "v1.34.3+k3s1"
	o, random := controllerUpgrade{controllerArgs: controllerArgs{Drain: true}, target: version(t, newer)}, rand.New(rand.NewPCG(4, 4))
	for range 300 {
		described, servers := "", 1+random.IntN(3)
		for i := range servers + random.IntN(5) {
			described += fmt.Sprintf("%s%d=%s ", map[bool]string{true: "s", false: "a"}[i < servers], i, oneOf(random, older, newer))
		}
		now := observed{nodes: describedNodes(described)}
		now.plans = map[string]*controllerPlan{serverPlan: o.wantedPlan(serverPlan, now), agentPlan: o.wantedPlan(agentPlan, now)}
		if drains := now.plans[serverPlan].Spec.Drain != nil; drains != (servers > 1) {
			t.Fatalf("%s: draining the servers is %t", described, drains)
		}
		for _, node := range now.nodes {
			for name, plan := range now.plans {
				selector, err := metav1.LabelSelectorAsSelector(&plan.Spec.NodeSelector)
				if err != nil || selector.Matches(labels.Set(node.Labels)) != (node.Name[0] == name[len("runner-")] && kubeapi.KubeletVersion(node) != o.target) {
					t.Fatalf("%s: %s is wrong about %s: %v, %v", described, name, node.Name, selector, err)
				}
			}
			runs(newer)(node)
			if name := planOf(node); !slices.Equal(o.wantedPlan(name, now).spared(), now.plans[name].spared()) {
				t.Fatalf("%s: %s lets go of %s once it reports the version", described, name, node.Name)
			}
		}
	}
}

func TestWhenAPlanIsDoneWithANode(t *testing.T) {
	plan := &controllerPlan{}
	plan.Status.LatestHash = "new"
	for _, c := range []struct {
		running, target, label string
		ready                  corev1.ConditionStatus
		want                   string
	}{
		{"v1.34.3+k3s2", "v1.34.3+k3s2", "new", "True", ""},
		{"v1.34.3+k3s1", "v1.34.3+k3s2", "new", "True", "runs v1.34.3+k3s1"},
		{"v1.34.3+k3s2", "v1.34.3+k3s2", "old", "True", "has a Job to finish"},
		{"v1.34.3+k3s2", "v1.34.3+k3s2", "new", "Unknown", "is not Ready"},
		{"v1.33.4+k3s1", "v1.34.3+k3s2", "disabled", "Unknown", ""},
		{"v1.34.3+rke2r1", "v1.34.3+rke2r2", "new", "True", ""},
		{"v1.34.3+rke2r1", "v1.34.3+rke2r2", "old", "True", "has a Job to finish"},
		{"v1.34.2+rke2r2", "v1.34.3+rke2r2", "new", "True", "runs v1.34.2+rke2r2"},
	} {
		node := describedNodes("a=" + c.running)[0]
		node.Labels[planLabel(node)], node.Status.Conditions = c.label, []corev1.NodeCondition{{Type: corev1.NodeReady, Status: c.ready}}
		if got := plan.lack(node, version(t, c.target)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestNoHandoverOfDedicatedServers(t *testing.T) {
	for members, refused := range map[string]string{"": "", "s1 s2": "", "s1": "s2", "s1 s2 a": "a"} {
		nodes := describedNodes("s1=v1.33.4+k3s1 s2=v1.33.4+k3s1 a=v1.33.4+k3s1")
		for _, node := range nodes {
			if slices.Contains(strings.Fields(members), node.Name) {
				metav1.SetMetaDataLabel(&node.ObjectMeta, "node-role.kubernetes.io/etcd", "true")
			}
		}
		if err := checkUndivided(nodes); (err == nil) != (refused == "") || err != nil && !strings.HasPrefix(err.Error(), refused+" runs only one") {
			t.Errorf("with etcd on %q: got %v", members, err)
		}
	}
}
