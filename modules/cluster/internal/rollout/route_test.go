package rollout

import (
	"fmt"
	"math/rand/v2"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner/playtest"
)

// ciliumRanges are the tests' own, so that they outlast the built-in table.
func ciliumRanges() versions.Table {
	table := versions.Table{Cilium: map[string]versions.CiliumLine{}}
	for line, tested := range map[string][]string{"1.17": {"1.29", "1.32"}, "1.18": {"1.30", "1.33"}, "1.19": {"1.31", "1.34"}, "1.20": {"1.33", "1.36"}} {
		table.Cilium[line] = versions.CiliumLine{Kubernetes: tested}
	}
	return table
}

func TestRoutes(t *testing.T) {
	for _, c := range []struct{ from, to, ciliumFrom, ciliumTo, want string }{
		{"v1.31.4+k3s1", "v1.33.1+k3s2", "", "", "1. Kubernetes 1.32.x; 2. Kubernetes 1.33.1+k3s2"},
		{"v1.31.4", "v1.33.1", "", "1.20.5", "1. Kubernetes 1.32.x; 2. Kubernetes 1.33.1"},
		{"v1.31.4", "v1.33.1", "1.19.6", "", "1. Kubernetes 1.32.x; 2. Kubernetes 1.33.1"},
		{"v1.31.4", "v1.35.1", "1.17.2", "1.20.5",
			"1. Kubernetes 1.32.x; 2. Cilium 1.18.x; 3. Kubernetes 1.33.x; 4. Cilium 1.19.x; 5. Kubernetes 1.34.x; 6. Cilium 1.20.5; 7. Kubernetes 1.35.1"},
		{"v1.33.4", "v1.35.1", "1.19.6", "1.19.6", "1. Kubernetes 1.34.x; 2. Cilium 1.20.x; 3. Kubernetes 1.35.1"},
		{"v1.33.4", "v1.33.4", "1.18.1", "1.20.5", "1. Cilium 1.19.x; 2. Cilium 1.20.5"},
		{"v1.33.4", "", "1.18.1", "1.20.5", "1. Cilium 1.19.x; 2. Cilium 1.20.5"},
		{"v1.35.1", "v1.37.0", "1.20.5", "", "1. Kubernetes 1.36.x; 2. Kubernetes 1.37.0 (no known Cilium is tested on it)"},
	} {
		got := describeRoute(route(ciliumRanges(), move{version(t, c.from), version(t, c.to)}, move{version(t, c.ciliumFrom), version(t, c.ciliumTo)}))
		if got != c.want {
			t.Errorf("%s to %s, Cilium %q to %q:\n got %s\nwant %s", c.from, c.to, c.ciliumFrom, c.ciliumTo, got, c.want)
		}
	}
}

func TestEveryRouteArrivesByTestedSingleSteps(t *testing.T) {
	table, random := ciliumRanges(), rand.New(rand.NewPCG(4, 3))
	at := func(minor int) versions.Version {
		return versions.Version{Major: 1, Minor: minor, Patch: 1 + random.IntN(9)}
	}
	for range 2000 {
		cilium := at(17 + random.IntN(4))
		kubernetes := at(29 + random.IntN(8))
		if len(table.CiliumUntested(cilium, kubernetes)) > 0 {
			continue
		}
		wanted, wantedCilium := move{kubernetes, at(kubernetes.Minor + 1 + random.IntN(5))}, move{cilium, at(cilium.Minor + random.IntN(21-cilium.Minor))}
		hops := route(table, wanted, wantedCilium)
		fail := func(why string) { t.Fatalf("%v, Cilium %v: %s: %s", wanted, wantedCilium, why, describeRoute(hops)) }
		for _, next := range hops {
			moving := &kubernetes
			if next.cilium {
				moving = &cilium
			}
			if next.version.Minor != moving.Minor+1 {
				fail("a hop is not one minor")
			}
			*moving = next.version
			if !next.cilium && next.untested != (len(table.CiliumUntested(cilium, kubernetes)) > 0) {
				fail("an untested pair is not marked, or a tested one is")
			}
			if next.untested && kubernetes.Minor <= 36 {
				fail("a tested Cilium was passed over")
			}
		}
		if kubernetes != wanted.to || cilium.Minor < wantedCilium.to.Minor {
			fail("it does not arrive")
		}
	}
}

func TestTheRouteStartsAtTheNodeThatHasFurthestToGo(t *testing.T) {
	f := newFixture(t)
	f.AddNode(t, "server", runs("v1.33.4"), asServer)
	f.AddNode(t, "old", runs("v1.32.1"))
	labels := map[string]string{"app": "cilium"}
	_, err := f.AppsV1().DaemonSets(namespace).Create(t.Context(), &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: "cilium"}, Spec: appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "cilium-agent", Image: "10.1.2.3:5000/cilium:v1.18.2@sha256:ab"}}}}}}, metav1.CreateOptions{})
	f.must(err)
	run := func(vars, oldVars, arguments string) playtest.Outcome {
		inventory := fmt.Sprintf("all: {vars: {ansible_connection: local, %s}, hosts: {server: , new: , renamed: {node_name: old, %s}}}", vars, oldVars)
		return playtest.New(t, inventory, cluster.WithSpec(Modules()...)...).Run(f.task("upgrade_route", `hosts: "{{ ansible_play_hosts }}", `+arguments))
	}
	run("version: v1.34.3", "", "").WantFailed("v1.32.1 to v1.34.3 skips a minor version", "1. Kubernetes 1.33.x; 2. Cilium 1.19.x; 3. Kubernetes 1.34.3")
	run("version: v1.33.4", "", "cilium_version: 1.20.0").WantFailed("moving Cilium from 1.18.2 to 1.20.0", "1. Kubernetes 1.33.4; 2. Cilium 1.19.x; 3. Cilium 1.20.0")
	run("version: v1.340.3", "", "").WantFailed(" and 290 more")
	run("version: v1.34.3", "hold_running: true", "cilium_version: 1.19.6").WantUnchanged()
	run("version: v1.34.3", "version: v1.33.4", "").WantUnchanged()
	run("version: latest", "", "").WantUnchanged()
}
